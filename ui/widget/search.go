package widget

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"
)

// Search keeps exact substrings first, in their order, then fuzzy matches, the best first.
func Search[T any](pattern string, items []T, name func(T) string) []T {
	if pattern == "" {
		return items
	}
	type hit struct{ index, score int }
	hits, lower := make([]hit, 0, len(items)), strings.ToLower(pattern)
	var names []string
	var places []int
	for i, item := range items {
		text := name(item)
		switch folded := strings.ToLower(text); {
		case strings.Contains(folded, lower):
			hits = append(hits, hit{i, math.MaxInt})
		case ContainsInOrder(folded, lower): // scoring costs many times more
			names, places = append(names, text), append(places, i)
		}
	}
	// The library's own sort is quadratic on equal scores, which a pool of nodes has.
	for _, m := range fuzzy.FindNoSort(pattern, names) {
		hits = append(hits, hit{places[m.Index], m.Score})
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), a.index-b.index) })
	found := make([]T, len(hits))
	for i, h := range hits {
		found[i] = items[h.index]
	}
	return found
}

// ContainsInOrder reports whether text has the letters of pattern, in their order.
func ContainsInOrder(text, pattern string) bool {
	for _, letter := range pattern {
		i := strings.IndexRune(text, letter)
		if i < 0 {
			return false
		}
		text = text[i+1:]
	}
	return true
}
