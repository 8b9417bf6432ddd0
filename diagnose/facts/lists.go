package facts

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
)

// Filter returns a new list of the items that pass the test.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// First returns up to n items from the start of the list.
func First[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// Last returns up to n items from the end of the list.
func Last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// Latest returns the latest of the times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Earliest returns the earliest of the times.
func Earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// SortedPods returns a copy of the list, sorted by namespace and name.
func SortedPods(pods []*watch.Pod) []*watch.Pod {
	pods = slices.Clone(pods)
	slices.SortFunc(pods, func(a, b *watch.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}
