package journald

import (
	"errors"
	"slices"
	"time"
)

// This file reads a span of the past. Entries are written in order of time, so the span's end is found by a search of
// each list of entries, and the span is then read back from there.

// ReadUntil sets Entries to those of the Span that ends at that time, across files and boots. If a boot began within
// the span, they also hold the end of the boot before, however long ago that was.
func (t *Tail) ReadUntil(folder Folder, until time.Time) error {
	t.spent = 0
	t.file = nil
	back := &spanReader{from: until.Add(-t.Span), limit: t.limit()}
	err := t.readFiles(folder, until, back)
	slices.Reverse(back.kept)
	t.Entries = back.kept
	t.Truncated = back.full || err != nil
	if errors.Is(err, errBudget) && len(t.Entries) > 0 {
		return nil
	}
	return err
}

// readFiles reads the current file and then the older ones, until the reader is done.
func (t *Tail) readFiles(folder Folder, until time.Time, back *spanReader) error {
	current, err := Open(t.metered(folder.Open(Current)))
	if err != nil {
		return err
	}
	if err := back.read(current, t.Matches, until); err != nil || back.done {
		return err
	}
	archives, err := t.archives(folder, until)
	if err != nil {
		return err
	}
	for _, file := range archives {
		if err := back.read(file, t.Matches, until); err != nil || back.done {
			return err
		}
	}
	return nil
}

// A spanReader gathers the entries of a span, from the newest back.
type spanReader struct {
	from  time.Time
	limit int

	kept []Entry // the newest first
	done bool
	full bool // it ended at the limit
}

// lastWords is how much is read of a boot that ended before the span began.
const lastWords = 2 * time.Minute

func (r *spanReader) read(file *File, matches []string, until time.Time) error {
	offsets, _, err := file.findUntil(matches, r.limit+1, until)
	for err == nil && len(offsets) > 0 && !r.done {
		from := max(0, len(offsets)-Batch)
		var entries []Entry
		entries, err = file.Read(offsets[from:])
		for _, e := range slices.Backward(entries) {
			r.add(e)
		}
		offsets = offsets[:from]
	}
	return err
}

func (r *spanReader) add(e Entry) {
	if r.done {
		return
	}
	endsEarlierBoot := len(r.kept) > 0 && e.Boot != r.kept[len(r.kept)-1].Boot
	if endsEarlierBoot && e.Time.Add(-lastWords).Before(r.from) {
		r.from = e.Time.Add(-lastWords)
	}
	isWithin := !e.Time.Before(r.from)
	r.full = isWithin && len(r.kept) == r.limit
	r.done = !isWithin || r.full
	if !r.done {
		r.kept = append(r.kept, e)
	}
}

// probesPerRound is how many entries of a list are looked at in one step of the search. A million take five steps.
const probesPerRound = 16

// A search narrows down how many of a list's entries were written up to some time: at least low, and at most high.
type search struct {
	list      *entryList
	low, high int64
}

// probes returns the indexes of the entries to look at next, in order.
func (s *search) probes() []int64 {
	var indexes []int64
	for i := range int64(probesPerRound) {
		indexes = append(indexes, s.low+(s.high-1-s.low)*i/(probesPerRound-1))
	}
	return slices.Compact(indexes)
}

// cutAt shortens each list to the entries that were written up to that time. All lists are searched side by side, so
// that each step takes two round trips.
func (f *File) cutAt(w *window, lists []*entryList, until time.Time) error {
	var open []*search
	for _, l := range lists {
		open = append(open, &search{list: l, high: l.count})
	}
	for {
		open = slices.DeleteFunc(open, func(s *search) bool {
			s.list.count = s.high
			return s.low >= s.high
		})
		if len(open) == 0 {
			return nil
		}
		if err := f.fetchProbes(w, open); err != nil {
			return err
		}
		for _, s := range open {
			f.narrow(w, s, until)
		}
	}
}

// fetchProbes fetches where the entries to look at are, and then their times.
func (f *File) fetchProbes(w *window, searches []*search) error {
	var slots, times []Range
	for _, s := range searches {
		for _, index := range s.probes() {
			if index > 0 {
				slots = append(slots, f.slot(s.list, index))
			}
		}
	}
	if err := w.fetch(slots); err != nil {
		return err
	}
	for _, s := range searches {
		for _, index := range s.probes() {
			times = append(times, f.timeOfEntry(w, s.list, index))
		}
	}
	return w.fetch(times)
}

// narrow moves the search's bounds by the entries that have been fetched. A damaged entry counts as a late one.
func (f *File) narrow(w *window, s *search, until time.Time) {
	for _, index := range s.probes() {
		place := f.timeOfEntry(w, s.list, index)
		stamp := w.get(place)
		if place.Offset < HeaderSize || int64(len(stamp)) < place.Size || realtime(stamp).After(until) {
			s.high = index
			return
		}
		s.low = index + 1
	}
}

// slot is where an array holds the offset of the list's entry with that index, which must be above 0.
func (f *File) slot(l *entryList, index int64) Range {
	index-- // The data object itself holds entry 0.
	for _, a := range l.arrays {
		room := a.Size / f.layout.Offset
		if index < room {
			return Range{a.Offset + index*f.layout.Offset, f.layout.Offset}
		}
		index -= room
	}
	return Range{}
}

// timeOfEntry is where the file holds the time of the list's entry with that index. Its slot must have been fetched.
func (f *File) timeOfEntry(w *window, l *entryList, index int64) Range {
	const timeSize = 8
	entry := l.first
	if index > 0 {
		entry = 0
		if found := f.offsets(w.get(f.slot(l, index)), f.layout.Offset); len(found) > 0 {
			entry = found[0]
		}
	}
	return Range{entry + EntryRealtime, timeSize}
}
