package journald

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"
)

// This file finds entries through the journal's own index, without reading the rest. A hash table leads to the data
// object of a FIELD=value. That object holds the offset of its first entry, and begins a chain of arrays with the
// offsets of the others. Find calls lookUp, readCounts, walkArrays and lastRanges in turn. A window caches the bytes
// that were fetched. f.layout.Payload is the size of a data object's fixed part, ArrayItems is that of an array's, and
// f.layout.Offset is the size of one offset in an array.

// maxChain bounds a walk along links. journald starts a new file when a bucket's chain has 100 objects.
const maxChain = 200

// An entryList is the index of the entries that have one FIELD=value.
type entryList struct {
	data int64 // the offset of the data object for that FIELD=value
	// These are read from the data object again for each search: the offset of the
	// first entry, the number of entries, and the offset of the first array in the chain.
	first, count, chain int64
	// arrays is as much of the chain as has been walked. Each range holds offsets of entries.
	arrays []Range
}

// Find returns, in order, the offsets of the last entries that have any of the FIELD=value matches. It returns at most
// limit of them, and older says whether there are others before those.
func (f *File) Find(matches []string, limit int) (offsets []int64, older bool, err error) {
	var noEnd time.Time
	return f.findUntil(matches, limit, noEnd)
}

// findUntil is Find for the entries that were written up to a time. The zero time sets no limit.
func (f *File) findUntil(matches []string, limit int, until time.Time) (offsets []int64, older bool, err error) {
	w := &window{source: f.source}
	if err := f.lookUp(w, matches); err != nil {
		return nil, false, err
	}
	var lists []*entryList
	for _, match := range matches {
		if l := f.lists[match]; l != nil {
			lists = append(lists, l)
		}
	}
	if err := f.readCounts(w, lists); err != nil {
		return nil, false, err
	}
	if err := f.walkArrays(w, lists); err != nil {
		return nil, false, err
	}
	if !until.IsZero() && f.Newest.After(until) {
		if err := f.cutAt(w, lists, until); err != nil {
			return nil, false, err
		}
		lists = slices.DeleteFunc(lists, func(l *entryList) bool { return l.count == 0 })
	}
	var ends []Range
	for _, l := range lists {
		ends = append(ends, f.lastRanges(l, int64(limit))...)
		if l.count > int64(limit) {
			older = true
		} else if l.first >= HeaderSize {
			offsets = append(offsets, l.first)
		}
	}
	if err := w.fetch(slices.Clone(ends)); err != nil {
		return nil, false, err
	}
	for _, r := range ends {
		if int64(len(w.get(r))) < r.Size {
			f.Damaged++
		}
		offsets = append(offsets, f.offsets(w.get(r), f.layout.Offset)...)
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	return offsets[max(0, len(offsets)-limit):], older || len(offsets) > limit, nil
}

// lookUp finds, through the hash table, the data objects of the matches that have no list yet.
func (f *File) lookUp(w *window, matches []string) error {
	const linkSize = 8
	hash := func(match string) uint64 { return Hash(f.flags, f.id, []byte(match)) }
	// next holds what to read next for each match: at first its bucket's link, and then each object in the chain.
	next := map[string]Range{}
	for _, match := range matches {
		if f.lists[match] == nil {
			bucket := int64(hash(match) % uint64(f.table.Size/BucketSize))
			next[match] = Range{f.table.Offset + bucket*BucketSize, linkSize}
		}
	}
	for depth := 0; len(next) > 0 && depth < maxChain; depth++ {
		if err := w.fetch(slices.Collect(maps.Values(next))); err != nil {
			return err
		}
		for match, r := range next {
			var link int64
			object := w.get(r)
			inBucket := depth == 0
			switch {
			case int64(len(object)) < r.Size:
				f.Damaged++
			case inBucket:
				link = readNumber(object, 0)
			case sizeOf(object, TypeData, r.Size) == 0:
				f.Damaged++
			case binary.LittleEndian.Uint64(object[DataHash:]) == hash(match):
				f.lists[match] = &entryList{data: r.Offset}
			default:
				link = readNumber(object, DataNext)
			}
			if link == 0 {
				delete(next, match)
			} else {
				next[match] = Range{link, f.layout.Payload}
			}
		}
	}
	return nil
}

// readCounts reads how long each list is now.
func (f *File) readCounts(w *window, lists []*entryList) error {
	var heads []Range
	for _, l := range lists {
		heads = append(heads, Range{l.data, f.layout.Payload})
	}
	if err := w.fetch(heads); err != nil {
		return err
	}
	for _, l := range lists {
		head := w.get(Range{l.data, f.layout.Payload})
		l.first = readNumber(head, DataFirstEntry)
		l.count = readNumber(head, DataCount)
		l.chain = readNumber(head, DataArray)
	}
	return nil
}

// walkArrays follows each list's chain of arrays until they have room for its count.
func (f *File) walkArrays(w *window, lists []*entryList) error {
	next := map[*entryList]Range{}
	for _, l := range lists {
		if f.capacity(l) >= l.count {
			continue
		}
		if len(l.arrays) == 0 {
			next[l] = Range{l.chain, ArrayItems}
			continue
		}
		// The last array that we know is read again, since it may have got a successor.
		last := len(l.arrays) - 1
		next[l] = Range{l.arrays[last].Offset - ArrayItems, ArrayItems}
		l.arrays = l.arrays[:last]
	}
	for len(next) > 0 {
		if err := w.fetch(slices.Collect(maps.Values(next))); err != nil {
			return err
		}
		fetched := next
		next = map[*entryList]Range{}
		for l, r := range fetched {
			head := w.get(r)
			size := sizeOf(head, TypeArray, ArrayItems)
			if size == 0 || len(l.arrays) == maxChain {
				l.count = f.capacity(l)
				f.Damaged++
				continue
			}
			l.arrays = append(l.arrays, Range{r.Offset + ArrayItems, size - ArrayItems})
			if f.capacity(l) < l.count {
				next[l] = Range{readNumber(head, ArrayNext), ArrayItems}
			}
		}
	}
	return nil
}

// capacity is how many entries fit into the list's data object and the arrays that we know.
func (f *File) capacity(l *entryList) int64 {
	room := int64(1)
	for _, a := range l.arrays {
		room += a.Size / f.layout.Offset
	}
	return room
}

// lastRanges returns the ranges of the arrays that hold the list's last entries.
func (f *File) lastRanges(l *entryList, limit int64) (ranges []Range) {
	start := int64(1) // the list's index of the array's first entry; the data object itself holds entry 0
	for _, a := range l.arrays {
		room := a.Size / f.layout.Offset
		from := max(start, l.count-limit)
		to := min(start+room, l.count)
		if from < to {
			ranges = append(ranges, Range{a.Offset + (from-start)*f.layout.Offset, (to - from) * f.layout.Offset})
		}
		start += room
	}
	return ranges
}
