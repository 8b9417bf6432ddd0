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
	entries, err := (&Journal{Dir: "testdata/format-1"}).Entries()
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Remedy, " ", strings.Fields(e.Status())[0], " ", e.Undoable(), " ", len(e.Diff())))
	}
	if want := []string{
		"delete-node Verified: true 1", "undo Verified: true 2", "narrow-selector Undone false 2",
	}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	if saved := userMetadata(entries[0].Steps[0].Saved); !strings.Contains(fmt.Sprint(saved), "payments") {
		t.Errorf("the saved Node gives %v", saved)
	}
}

func TestFormat1OpensAsAc4eab6WroteIt(t *testing.T) {
	entries, err := (&Journal{Dir: "testdata/format-1-ac4eab6"}).Entries()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s, %d steps, undoable %v: %s", e.Remedy, len(e.Steps), e.Undoable(), e.Status()))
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
func TestAJournalCutAnywhereTellsTheTruth(t *testing.T) {
	files, _ := filepath.Glob("testdata/format-1/*")
	whole, j := read(t, files[0]), &Journal{Dir: t.TempDir()}
	for size := range len(whole) + 1 {
		write(t, j.path("x"), whole[:size])
		entries, err := j.Entries()
		sent, done := bytes.Contains(whole[:size], []byte(`"sent"}`)), bytes.Contains(whole[:size], []byte(`"done"}`))
		if err != nil || sent && len(entries) == 0 ||
			len(entries) == 1 && (entries[0].changed() != sent || entries[0].uncertain() != (sent && !done)) {
			t.Fatalf("at byte %d: %v, %v", size, entries, err)
		}
	}
}

func TestTwoInstancesShareAPrivateJournal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			j := &Journal{Dir: dir}
			for range 10 {
				e, err := j.begin(&Plan{steps: []*step{{Verb: patch}}}, time.Now())
				if err != nil || j.mark(e, e.Steps[0], stateDone) != nil {
					t.Error(err)
				}
			}
		})
	}
	both.Wait()
	j := &Journal{Dir: dir}
	entries, err := j.Entries()
	if info, statErr := os.Stat(j.path(entries[0].ID)); err != nil || statErr != nil || len(entries) != 20 ||
		info.Mode().Perm() != 0o600 {
		t.Errorf("%d entries, %v, %v", len(entries), err, info.Mode())
	}
	write(t, j.path("zzz"), []byte(`{"format":2,"steps":"of a new kind"}`))
	if entries, err := j.Entries(); len(entries) != 20 || err == nil ||
		!strings.Contains(err.Error(), "later kubevitals") {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestTheDashboardSeesAnotherInstancesFix(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	ours, theirs := &Journal{Dir: dir}, &Journal{Dir: dir}
	before := ours.cached()
	e, err := theirs.begin(&Plan{steps: []*step{{Verb: remove}}}, time.Now())
	if err != nil || len(before) != 0 || len(ours.cached()) != 1 || ours.cached()[0].changed() {
		t.Fatalf("%v, then %v: %v", before, ours.cached(), err)
	}
	if err := theirs.mark(e, e.Steps[0], stateDone); err != nil || !ours.cached()[0].complete() {
		t.Errorf("its step was not seen: %v", err)
	}
}
