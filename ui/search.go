package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"
)

// search keeps exact substrings first, in their order, then fuzzy matches, the best first.
func search[T any](pattern string, items []T, name func(T) string) []T {
	if pattern == "" {
		return items
	}
	found, rest, names := make([]T, 0, len(items)), make([]T, 0, len(items)), make([]string, 0, len(items))
	for lower := strings.ToLower(pattern); len(items) > 0; items = items[1:] {
		if text := name(items[0]); strings.Contains(strings.ToLower(text), lower) {
			found = append(found, items[0])
		} else {
			rest, names = append(rest, items[0]), append(names, text)
		}
	}
	// The library's own sort is quadratic on equal scores, which a pool of nodes has.
	matches := fuzzy.FindNoSort(pattern, names)
	slices.SortFunc(matches, func(a, b fuzzy.Match) int { return cmp.Or(b.Score-a.Score, a.Index-b.Index) })
	for _, m := range matches {
		found = append(found, rest[m.Index])
	}
	return found
}
