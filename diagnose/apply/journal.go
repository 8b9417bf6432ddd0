package apply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"kubevitals/watch/words"
)

// journalFormat is the version of the journal's files.
const journalFormat = 1

// A Journal is a directory with one file for each fix. A file's first line is
// the plan; each later line says what became of a step. Files are only appended
// to, a line in one write, so instances need no lock, and a process killed at
// any point leaves at worst a torn line that is ignored.
type Journal struct {
	// Dir is empty if there is nowhere to keep one. Then nothing is changed.
	Dir string

	mu      sync.Mutex
	entries []*Entry // as last read
	read    stamp    // zero if we have written since
}

type record struct {
	Step    int    `json:"step,omitzero"` // counted from 1
	State   state  `json:"state,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	receipt
}

func (j *Journal) path(id string) string { return filepath.Join(j.Dir, id+".jsonl") }

func (j *Journal) begin(p *Plan, now time.Time) (*Entry, error) {
	e := &Entry{
		Format: journalFormat, At: now, Remedy: p.Remedy, Title: p.Title, Commands: p.Commands, Undoes: p.undoes,
		Restores: p.restores, Steps: p.steps,
	}
	// IDs sort by our own clock, since clusters' clocks may disagree.
	e.ID = fmt.Sprintf("%s-%04x", strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "", 1),
		rand.N(1<<16))
	e.Cluster.ID, e.Cluster.Context = p.server.ID, p.server.Name()
	if u, err := user.Current(); err == nil {
		e.User = cmp.Or(os.Getenv("SUDO_USER"), u.Username)
	}
	if j.Dir == "" {
		return nil, errors.New("there is nowhere to keep the journal; set XDG_STATE_HOME to a directory that you can write")
	}
	err := os.MkdirAll(j.Dir, 0o700)
	if err == nil {
		err = j.append(e.ID, os.O_CREATE|os.O_EXCL, e)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the journal (%w); set XDG_STATE_HOME to a directory that you can write", err)
	}
	if dir, err := os.Open(j.Dir); err == nil { // the file's name must outlast a power cut too
		_ = dir.Sync()
		_ = dir.Close()
	}
	return e, nil
}

func (j *Journal) lockPath(id string) string { return filepath.Join(j.Dir, id+".lock") }

// hold shows other instances that the fix is running, until release is called or the process dies.
// Where a lock cannot be had, they take it for one that was cut off.
func (j *Journal) hold(e *Entry) (release func()) {
	lock := flock.New(j.lockPath(e.ID))
	_, _ = lock.TryLock()
	return func() {
		_ = lock.Close()
		_ = os.Remove(j.lockPath(e.ID))
	}
}

// running reports whether some instance holds the entry.
func (j *Journal) running(e *Entry) bool {
	lock := flock.New(j.lockPath(e.ID), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (j *Journal) mark(e *Entry, s *step, to state) error {
	err := j.note(e, record{Step: slices.Index(e.Steps, s) + 1, State: to, receipt: s.receipt})
	if err == nil || to != stateSent {
		s.state = to
	}
	return err
}

func (j *Journal) note(e *Entry, r record) error {
	if err := j.append(e.ID, os.O_APPEND, r); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

func (j *Journal) append(id string, flag int, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(j.path(id), os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	if flag == os.O_APPEND { // the break comes first, so that a torn line never runs into the next
		line = append([]byte("\n"), line...)
	}
	_, err = f.Write(line)
	err = errors.Join(err, f.Sync(), f.Close())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.read = stamp{}
	return err
}

// Entries reads the journal, the latest first. A file that cannot be read is
// named in the error, and the others are returned all the same.
func (j *Journal) Entries() ([]*Entry, error) {
	files, err := os.ReadDir(j.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	var entries []*Entry
	undone := map[string]bool{}
	for _, file := range slices.Backward(files) {
		id, ok := strings.CutSuffix(file.Name(), ".jsonl")
		if !ok {
			continue
		}
		e, readErr := readEntry(j.path(id))
		if readErr != nil {
			err = errors.Join(err, fmt.Errorf("journal file %s: %w", j.path(id), readErr))
		} else if e != nil {
			e.ID, e.undone = id, undone[id]
			undone[e.Undoes] = undone[e.Undoes] || e.complete() && !e.undone
			entries = append(entries, e)
		}
	}
	return entries, err
}

// A stamp changes when any instance begins a fix, or adds to the latest.
type stamp struct{ folder, latest int64 }

func (j *Journal) stamp() (s stamp) {
	if info, err := os.Stat(j.Dir); err == nil {
		s.folder = info.ModTime().UnixNano()
	}
	if len(j.entries) > 0 {
		if info, err := os.Stat(j.path(j.entries[0].ID)); err == nil {
			s.latest = info.Size()
		}
	}
	return s
}

// cached serves the dashboard, which asks at every redraw.
func (j *Journal) cached() []*Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	if now := j.stamp(); now != j.read {
		j.entries, _ = j.Entries() // the journal's own page shows the error
		j.read = now
	}
	return j.entries
}

// readEntry returns nil for a plan that was cut off, of which nothing was sent.
func readEntry(path string) (*Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))), []byte("\n"))
	var e Entry
	if err := json.Unmarshal(lines[0], &e); e.Format > journalFormat {
		return nil, fmt.Errorf("it has format %d, from a later kubevitals; use that one", e.Format)
	} else if err != nil && len(lines) == 1 {
		return nil, nil
	} else if err != nil || len(e.Steps) == 0 || slices.Contains(e.Steps, nil) {
		return nil, errors.New("its first line is not a plan; move the file away")
	}
	e.Commands = withoutSecrets(e.Commands)
	for _, line := range lines[1:] {
		var r record
		if json.Unmarshal(line, &r) != nil {
			continue
		}
		e.outcome = cmp.Or(words.Mask(r.Outcome), e.outcome)
		if r.Step >= 1 && r.Step <= len(e.Steps) {
			e.Steps[r.Step-1].state, e.Steps[r.Step-1].receipt = r.State, r.receipt
		}
	}
	return &e, nil
}

// Last is the ID of the last change to that cluster that still stands, or empty.
func (j *Journal) Last(cluster string) string {
	entries, _ := j.Entries() // Undo reports what is unreadable
	for _, e := range entries {
		if e.Cluster.ID == cluster && e.stands() {
			return e.ID
		}
	}
	return ""
}

func (j *Journal) find(id string) (*Entry, error) {
	entries, err := j.Entries()
	var ids []string
	for _, e := range entries {
		if e.ID == id || id == "" && e.stands() && err == nil {
			return e, nil
		}
		ids = append(ids, e.ID)
	}
	switch {
	case err != nil: // the unreadable one may be the last change
		return nil, err
	case id == "":
		return nil, errors.New("the journal holds no change to undo")
	}
	return nil, fmt.Errorf("the journal has no change %q%s; kubevitals undo --list shows them", id, words.Suggest(id, ids))
}
