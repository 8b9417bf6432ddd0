package journald

import (
	"encoding/binary"
	"maps"
	"slices"
)

// maxChain bounds a walk along links. journald starts a new file when a bucket has 100.
const maxChain = 200

// A list is the index of the entries that have one FIELD=value.
type list struct {
	data int64 // the offset of that data object
	// The rest is read from it, again for each search.
	first, count, chain int64
	// arrays is as much of the chain as has been walked. Each holds a range of offsets.
	arrays []Range
}

// Find returns the offsets of the last entries, up to most, that have any of the FIELD=value matches, in order.
// Older says whether there are more before them.
func (f *File) Find(matches []string, most int) (offsets []int64, older bool, err error) {
	w := &window{source: f.source}
	if err := f.lookUp(w, matches); err != nil {
		return nil, false, err
	}
	var lists []*list
	for _, match := range matches {
		if l := f.lists[match]; l != nil {
			lists = append(lists, l)
		}
	}
	if err := f.count(w, lists); err != nil {
		return nil, false, err
	}
	if err := f.walk(w, lists); err != nil {
		return nil, false, err
	}
	var ends []Range
	for _, l := range lists {
		ends = append(ends, f.end(l, int64(most))...)
		if l.count > int64(most) {
			older = true
		} else if l.first >= HeaderSize {
			offsets = append(offsets, l.first)
		}
	}
	if err := w.fetch(slices.Clone(ends)); err != nil {
		return nil, false, err
	}
	for _, r := range ends {
		if int64(len(w.at(r))) < r.Size {
			f.Damaged++
		}
		offsets = append(offsets, f.offsets(w.at(r), f.layout.Offset)...)
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	return offsets[max(0, len(offsets)-most):], older || len(offsets) > most, nil
}

// lookUp finds, through the hash table, the data objects of the matches that have no list yet.
func (f *File) lookUp(w *window, matches []string) error {
	hash := func(match string) uint64 { return Hash(f.flags, f.id, []byte(match)) }
	next := map[string]Range{}
	for _, match := range matches {
		if f.lists[match] == nil {
			bucket := int64(hash(match) % uint64(f.table.Size/BucketSize))
			next[match] = Range{f.table.Offset + bucket*BucketSize, 8}
		}
	}
	for depth := 0; len(next) > 0 && depth < maxChain; depth++ {
		if err := w.fetch(slices.Collect(maps.Values(next))); err != nil {
			return err
		}
		for match, r := range next {
			var link int64
			switch object := w.at(r); {
			case int64(len(object)) < r.Size, depth > 0 && sizeOf(object, TypeData, r.Size) == 0:
				f.Damaged++
			case depth == 0:
				link = number(object, 0)
			case binary.LittleEndian.Uint64(object[DataHash:]) == hash(match):
				f.lists[match] = &list{data: r.Offset}
			default:
				link = number(object, DataNext)
			}
			if next[match] = (Range{link, f.layout.Payload}); link == 0 {
				delete(next, match)
			}
		}
	}
	return nil
}

// count reads how long each list is now.
func (f *File) count(w *window, lists []*list) error {
	var heads []Range
	for _, l := range lists {
		heads = append(heads, Range{l.data, f.layout.Payload})
	}
	if err := w.fetch(heads); err != nil {
		return err
	}
	for _, l := range lists {
		head := w.at(Range{l.data, f.layout.Payload})
		l.first, l.count = number(head, DataFirstEntry), number(head, DataCount)
		l.chain = number(head, DataArray)
	}
	return nil
}

// walk follows each list's chain of arrays until they have room for its count.
func (f *File) walk(w *window, lists []*list) error {
	next := map[*list]Range{}
	for _, l := range lists {
		// The last array that we know is read again, since it may have got a successor.
		if n := len(l.arrays); n > 0 && f.room(l) < l.count {
			next[l], l.arrays = Range{l.arrays[n-1].Offset - ArrayItems, ArrayItems}, l.arrays[:n-1]
		} else if f.room(l) < l.count {
			next[l] = Range{l.chain, ArrayItems}
		}
	}
	for len(next) > 0 {
		if err := w.fetch(slices.Collect(maps.Values(next))); err != nil {
			return err
		}
		fetched := next
		next = map[*list]Range{}
		for l, r := range fetched {
			head := w.at(r)
			size := sizeOf(head, TypeArray, ArrayItems)
			if size == 0 || len(l.arrays) == maxChain {
				l.count = f.room(l)
				f.Damaged++
				continue
			}
			l.arrays = append(l.arrays, Range{r.Offset + ArrayItems, size - ArrayItems})
			if f.room(l) < l.count {
				next[l] = Range{number(head, ArrayNext), ArrayItems}
			}
		}
	}
	return nil
}

// room is how many entries fit into the list's data object and the arrays that we know.
func (f *File) room(l *list) int64 {
	room := int64(1)
	for _, a := range l.arrays {
		room += a.Size / f.layout.Offset
	}
	return room
}

// end returns the ranges of the arrays that hold the list's last entries.
func (f *File) end(l *list, most int64) (ranges []Range) {
	at := int64(1)
	for _, a := range l.arrays {
		room := a.Size / f.layout.Offset
		if from, to := max(at, l.count-most), min(at+room, l.count); from < to {
			ranges = append(ranges, Range{a.Offset + (from-at)*f.layout.Offset, (to - from) * f.layout.Offset})
		}
		at += room
	}
	return ranges
}
