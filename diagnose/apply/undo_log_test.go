package apply

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFormat1Opens(t *testing.T) {
	entries, err := (&UndoLog{Dir: "testdata/format-1"}).Entries()
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Fix, " ", strings.Fields(e.Status())[0], " ", e.Undoable(), " ", len(e.Diff())))
	}
	if want := []string{
		"delete-node Verified: true 1", "undo Verified: true 2", "narrow-selector Undone false 2",
	}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	if saved := fixes.UserMetadata(entries[0].Steps[0].Saved); !strings.Contains(fmt.Sprint(saved), "payments") {
		t.Errorf("the saved Node gives %v", saved)
	}
}

func TestFormat1OpensAsAc4eab6WroteIt(t *testing.T) {
	entries, err := (&UndoLog{Dir: "testdata/format-1-ac4eab6"}).Entries()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s, %d steps, undoable %v: %s", e.Fix, len(e.Steps), e.Undoable(), e.Status()))
	}
	want := []string{
		"delete-node, 1 steps, undoable true: Verified: db-1 is gone",
		"drain, 2 steps, undoable true: Verified: worker-3 is cordoned, and 1 of 1 pods have left",
		"rollback, 1 steps, undoable true: Verified: 3 of 3 ready",
		"undo, 1 steps, undoable true: Verified: the change is reversed",
		"cordon, 1 steps, undoable false: Undone",
		"narrow-selector, 1 steps, undoable true: Verified: 3 of 3 ready",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// A process may be killed at any byte. What is left never claims more, or less, than was sent.
func TestAnUndoLogCutAnywhereTellsTheTruth(t *testing.T) {
	files, _ := filepath.Glob("testdata/format-1/*")
	whole := read(t, files[0])
	l := &UndoLog{Dir: t.TempDir()}
	for size := range len(whole) + 1 {
		write(t, l.path("x"), whole[:size])
		entries, err := l.Entries()
		sent := bytes.Contains(whole[:size], []byte(`"sent"}`))
		done := bytes.Contains(whole[:size], []byte(`"done"}`))
		var changed, uncertain bool
		if len(entries) > 0 {
			changed = entries[0].changed()
			uncertain = entries[0].uncertain()
		}
		unanswered := sent && !done
		if err != nil || changed != sent || uncertain != unanswered {
			t.Fatalf("at byte %d: %v, %v", size, entries, err)
		}
	}
}

func TestTwoInstancesShareAPrivateUndoLog(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			l := &UndoLog{Dir: dir}
			for range 10 {
				e, err := l.begin(&Plan{steps: []*step{{Verb: patch}}}, time.Now())
				if err != nil || l.mark(e, e.Steps[0], stateDone) != nil {
					t.Error(err)
				}
			}
		})
	}
	both.Wait()
	l := &UndoLog{Dir: dir}
	entries, err := l.Entries()
	if info, statErr := os.Stat(l.path(entries[0].ID)); err != nil || statErr != nil || len(entries) != 20 ||
		info.Mode().Perm() != 0o600 {
		t.Errorf("%d entries, %v, %v", len(entries), err, info.Mode())
	}
	write(t, l.path("zzz"), []byte(`{"format":2,"steps":"of a new kind"}`))
	if entries, err := l.Entries(); len(entries) != 20 || err == nil ||
		!strings.Contains(err.Error(), "later kubevitals") {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestTheDashboardSeesAnotherInstancesFix(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	ours := &UndoLog{Dir: dir}
	theirs := &UndoLog{Dir: dir}
	before := ours.cached()
	e, err := theirs.begin(&Plan{steps: []*step{{Verb: remove}}}, time.Now())
	if err != nil || len(before) != 0 || len(ours.cached()) != 1 || ours.cached()[0].changed() {
		t.Fatalf("%v, then %v: %v", before, ours.cached(), err)
	}
	if err := theirs.mark(e, e.Steps[0], stateDone); err != nil || !ours.cached()[0].complete() {
		t.Errorf("its step was not seen: %v", err)
	}
}
