package journald

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Current is the name of the file that is being written.
const Current = "system.journal"

// A Folder is the directory of one machine's journal.
type Folder struct {
	List func() ([]string, error)
	Open func(name string) Source
}

// A Tail follows the end of a journal, across rotation and the last reboot.
// After the first time it fetches only what is new. It is not safe for concurrent use.
type Tail struct {
	// Matches are the FIELD=value pairs of which an entry must have one.
	Matches []string
	// Span is how far back it reads, and Budget how many bytes one Update may fetch.
	Span   time.Duration
	Budget int64

	// Entries is the end of the journal, in order. Cut says that it covers less than Span.
	Entries []Entry
	Cut     bool

	file  *File // the current one, as last read
	last  int64 // the offset of its last entry that was found
	spent int64
}

const (
	maxEntries = 5000
	// minEntries are read however old they are, since a quiet program's last lines may tell most.
	minEntries = 100
	// maxArchives is how many of the files that were rotated last are looked at.
	maxArchives = 3
)

var errBudget = errors.New("the journal's index alone is over the limit of bytes")

// Update brings Entries up to date. After an error they hold what could be read.
func (t *Tail) Update(folder Folder) error {
	t.spent = 0
	file, err := Open(t.metered(folder.Open(Current)))
	if err != nil {
		return err
	}
	if t.file != nil && t.file.id == file.id && t.file.entries <= file.entries {
		err = t.extend(file)
	} else {
		err = t.restart(file, folder)
	}
	t.Cut = t.Cut || err != nil
	if errors.Is(err, errBudget) && len(t.Entries) > 0 {
		return nil
	}
	if err != nil {
		t.file = nil
	}
	return err
}

// Newest is the time of the last entry of any program.
func (t *Tail) Newest() time.Time {
	newest := time.Time{}
	if t.file != nil {
		newest = t.file.Newest
	}
	if n := len(t.Entries); n > 0 && t.Entries[n-1].Time.After(newest) {
		newest = t.Entries[n-1].Time
	}
	return newest
}

func (t *Tail) metered(source Source) Source {
	return func(ranges []Range) ([][]byte, error) {
		if t.spent += cost(ranges); t.spent > t.Budget {
			return nil, errBudget
		}
		return source(ranges)
	}
}

// extend adds what was written to the same file since the last time.
func (t *Tail) extend(now *File) error {
	added := now.entries - t.file.entries
	if added == 0 {
		return nil
	}
	t.file.header, t.file.source = now.header, now.source
	// More may have come since the header was read.
	offsets, _, err := t.file.Find(t.Matches, int(min(added+Batch, maxEntries)))
	if err != nil {
		return err
	}
	first, _ := slices.BinarySearch(offsets, t.last+1)
	if offsets = offsets[first:]; len(offsets) == 0 {
		return nil
	}
	t.last = offsets[len(offsets)-1]
	back := &walk{span: t.Span, newest: now.Newest}
	if err = back.read(t.file, offsets); err == nil {
		back.take(t.Entries)
	}
	t.Entries, t.Cut = back.entries(), back.full || t.Cut && !back.done
	return err
}

// restart reads back from the end of the current file, and on through older ones.
func (t *Tail) restart(current *File, folder Folder) error {
	back := &walk{span: t.Span, newest: current.Newest}
	defer func() { t.Entries, t.Cut = back.entries(), back.full }()
	t.file, t.last = nil, 0
	offsets, _, err := current.Find(t.Matches, maxEntries+1)
	if err != nil {
		return err
	}
	if t.file = current; len(offsets) > 0 {
		t.last = offsets[len(offsets)-1]
	}
	if err := back.read(current, offsets); err != nil || back.done {
		return err
	}
	archives, err := t.archives(folder)
	for _, file := range archives {
		if err != nil || back.done {
			break
		}
		if offsets, _, err = file.Find(t.Matches, maxEntries+1); err == nil {
			err = back.read(file, offsets)
		}
	}
	return err
}

// A rotated file is named by the time of its first entry. One that was not closed is named by when that was found.
var archiveName = regexp.MustCompile(
	`^system@(?:[0-9a-f]{32}-[0-9a-f]{16}-([0-9a-f]{16})\.journal|([0-9a-f]{16})-[0-9a-f]{16}\.journal~)$`)

// archives opens the files that were rotated last, the newest first.
func (t *Tail) archives(folder Folder) (files []*File, err error) {
	names, err := folder.List()
	if err != nil {
		return nil, err
	}
	dated := func(name string) int64 {
		m := archiveName.FindStringSubmatch(name)
		micros, _ := strconv.ParseInt(m[1]+m[2], 16, 64) // the pattern has checked the digits
		return micros
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !archiveName.MatchString(name) })
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(dated(b), dated(a)) })
	for _, name := range names[:min(len(names), maxArchives)] {
		// A crash can leave a file with no header, and journald may have just deleted one.
		if file, err := Open(t.metered(folder.Open(name))); err == nil {
			files = append(files, file)
		} else if errors.Is(err, errBudget) {
			return nil, err
		}
	}
	slices.SortStableFunc(files, func(a, b *File) int { return b.Newest.Compare(a.Newest) })
	return files, nil
}

// A walk gathers entries from the newest back: a span of this boot and, if it began
// in that span, a third as much of the end of the one before.
type walk struct {
	span   time.Duration
	newest time.Time

	taken      []Entry // the newest first
	inBoot     int
	rebooted   bool
	done, full bool
}

func (w *walk) read(file *File, offsets []int64) error {
	for len(offsets) > 0 && !w.done {
		from := max(0, len(offsets)-Batch)
		entries, err := file.Read(offsets[from:])
		if err != nil {
			return err
		}
		w.take(entries)
		offsets = offsets[:from]
	}
	return nil
}

func (w *walk) take(entries []Entry) {
	for _, e := range slices.Backward(entries) {
		if w.newest.IsZero() {
			w.newest = e.Time
		}
		if n := len(w.taken); n > 0 && e.Boot != w.taken[n-1].Boot {
			w.done = w.done || w.rebooted
			w.rebooted, w.newest, w.span, w.inBoot = true, e.Time, w.span/3, 0
		}
		w.done = w.done || w.inBoot >= minEntries && w.newest.Sub(e.Time) > w.span
		if !w.done && len(w.taken) == maxEntries {
			w.done, w.full = true, true
		}
		if w.done {
			return
		}
		w.taken = append(w.taken, e)
		w.inBoot++
	}
}

func (w *walk) entries() []Entry {
	entries := slices.Clone(w.taken)
	slices.Reverse(entries)
	return entries
}

// Merge interleaves two runs of one journal's entries.
func Merge(a, b []Entry) []Entry {
	all := make([]Entry, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].Boot == b[0].Boot && b[0].Uptime < a[0].Uptime || a[0].Boot != b[0].Boot && b[0].Time.Before(a[0].Time) {
			a, b = b, a
		}
		all, a = append(all, a[0]), a[1:]
	}
	return slices.Concat(all, a, b)
}
