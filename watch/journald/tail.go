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
	// Span is how far back the Tail reads, and Budget how many bytes one Update may fetch.
	Span   time.Duration
	Budget int64
	// Limit, if set, keeps it to so many entries.
	Limit int

	// Entries is the end of the journal, in order. Truncated says that it covers less than Span.
	Entries   []Entry
	Truncated bool

	file  *File // the current file, as last read
	last  int64 // the offset of the last entry that was found in that file
	spent int64 // the bytes that this Update has fetched
}

const (
	maxEntries = 5000
	// minEntries are read however old they are, since a quiet program's last lines may tell most.
	minEntries = 100
	// maxArchives is how many of the files that were rotated last are looked at.
	maxArchives = 4
)

var errBudget = errors.New("the journal's index alone is over the limit of bytes")

// Update brings Entries up to date. After an error they hold what could be read.
func (t *Tail) Update(folder Folder) error {
	t.spent = 0
	file, err := Open(t.metered(folder.Open(Current)))
	if err != nil {
		return err
	}
	// If this is the file that we read last time, only its new entries are needed. Otherwise it has been rotated.
	if t.file != nil && t.file.id == file.id && t.file.entries <= file.entries {
		err = t.extend(file)
	} else {
		err = t.restart(file, folder)
	}
	t.Truncated = t.Truncated || err != nil
	if errors.Is(err, errBudget) && len(t.Entries) > 0 {
		return nil
	}
	if err != nil {
		t.file = nil
	}
	return err
}

func (t *Tail) limit() int { return cmp.Or(t.Limit, maxEntries) }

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

// metered returns a Source that fails once this Update has spent its Budget.
func (t *Tail) metered(source Source) Source {
	return func(ranges []Range) ([][]byte, error) {
		t.spent += wireSize(ranges)
		if t.spent > t.Budget {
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
	t.file.header = now.header
	t.file.source = now.source
	// More may have come since the header was read.
	offsets, _, err := t.file.Find(t.Matches, int(min(added+Batch, int64(t.limit()))))
	if err != nil {
		return err
	}
	first, _ := slices.BinarySearch(offsets, t.last+1)
	offsets = offsets[first:]
	if len(offsets) == 0 {
		return nil
	}
	t.last = offsets[len(offsets)-1]
	back := &backwardReader{span: t.Span, limit: t.limit(), newest: now.Newest}
	err = back.read(t.file, offsets)
	if err == nil {
		back.add(t.Entries) // The walk goes on through the entries that we had, and leaves out those now too old.
	}
	t.Entries = back.entries()
	// What was cut off earlier is still missing, unless the walk has now ended by itself.
	stillCut := t.Truncated && !back.done
	t.Truncated = back.full || stillCut
	return err
}

// restart reads back from the end of the current file, and on through older files.
func (t *Tail) restart(current *File, folder Folder) error {
	back := &backwardReader{span: t.Span, limit: t.limit(), newest: current.Newest}
	defer func() { // after an error too, Entries hold what could be read
		t.Entries = back.entries()
		t.Truncated = back.full
	}()
	t.file = nil
	t.last = 0
	offsets, _, err := current.Find(t.Matches, t.limit()+1)
	if err != nil {
		return err
	}
	t.file = current
	if len(offsets) > 0 {
		t.last = offsets[len(offsets)-1]
	}
	if err := back.read(current, offsets); err != nil || back.done {
		return err
	}
	var noEnd time.Time
	archives, err := t.archives(folder, noEnd)
	if err != nil {
		return err
	}
	for _, file := range archives {
		offsets, _, err := file.Find(t.Matches, t.limit()+1)
		if err != nil {
			return err
		}
		if err := back.read(file, offsets); err != nil || back.done {
			return err
		}
	}
	return nil
}

// archiveName finds the time, in hex microseconds, in the name of an older file. A rotated file is
// system@ID-SEQUENCE-TIME.journal, with the time of its first entry. One that was not closed cleanly is
// system@TIME-RANDOM.journal~, with the time at which journald found that out.
var archiveName = regexp.MustCompile(
	`^system@(?:[0-9a-f]{32}-[0-9a-f]{16}-([0-9a-f]{16})\.journal|([0-9a-f]{16})-[0-9a-f]{16}\.journal~)$`)

// archives opens the last rotated files that begin before a time, the newest first. The zero time sets no limit.
func (t *Tail) archives(folder Folder, until time.Time) (files []*File, err error) {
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
	if !until.IsZero() {
		later := len(names)
		if i := slices.IndexFunc(names, func(name string) bool { return dated(name) <= until.UnixMicro() }); i >= 0 {
			later = i
		}
		// A file that was not closed cleanly is named after a time past its end, so the first later one may hold the span.
		names = names[max(0, later-1):]
	}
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

// A backwardReader gathers entries from the newest back. It takes a span of the present boot. If that boot
// began within the span, it also takes a third as much from the end of the boot before.
type backwardReader struct {
	span   time.Duration
	limit  int       // the most entries to gather
	newest time.Time // of the boot that is being gathered

	kept     []Entry // the newest first
	inBoot   int     // how many of them are from the boot that is being gathered
	rebooted bool    // the walk has reached the previous boot
	done     bool
	full     bool // the walk ended at the limit
}

// read takes the entries at the offsets, a batch at a time from the last, until the walk is done.
func (w *backwardReader) read(file *File, offsets []int64) error {
	for len(offsets) > 0 && !w.done {
		from := max(0, len(offsets)-Batch)
		entries, err := file.Read(offsets[from:])
		if err != nil {
			return err
		}
		w.add(entries)
		offsets = offsets[:from]
	}
	return nil
}

// add adds entries, from the last one back, until the walk is done.
func (w *backwardReader) add(entries []Entry) {
	for _, e := range slices.Backward(entries) {
		if w.done {
			return
		}
		if w.newest.IsZero() {
			w.newest = e.Time
		}
		if n := len(w.kept); n > 0 && e.Boot != w.kept[n-1].Boot {
			if w.rebooted {
				w.done = true
				return
			}
			w.rebooted = true
			w.newest = e.Time
			w.span /= 3
			w.inBoot = 0
		}
		if w.inBoot >= minEntries && w.newest.Sub(e.Time) > w.span {
			w.done = true
			return
		}
		if len(w.kept) == w.limit {
			w.done = true
			w.full = true
			return
		}
		w.kept = append(w.kept, e)
		w.inBoot++
	}
}

func (w *backwardReader) entries() []Entry {
	entries := slices.Clone(w.kept)
	slices.Reverse(entries)
	return entries
}

// Merge interleaves two runs of one journal's entries.
func Merge(a, b []Entry) []Entry {
	all := make([]Entry, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].before(&a[0]) {
			a, b = b, a
		}
		all = append(all, a[0])
		a = a[1:]
	}
	return slices.Concat(all, a, b)
}

// before orders the entries of one boot by uptime, and the entries of different boots by the clock.
func (e *Entry) before(other *Entry) bool {
	if e.Boot == other.Boot {
		return e.Uptime < other.Uptime
	}
	return e.Time.Before(other.Time)
}
