package diagnose

import (
	"cmp"
	"slices"

	"kubevitals/watch"
)

// Order puts the worst story first, and each finding before its symptoms. A
// finding whose cause is not among them starts a story of its own.
func Order(findings []*Finding) []*Finding {
	ids, symptoms, weight := byID(findings), map[string][]*Finding{}, map[*Finding]int{}
	for _, f := range findings {
		cause := f.Cause
		if top := root(ids, f); ids[cause] == nil || ids[top.Cause] != nil {
			cause = ""
		} else {
			weight[top] = max(weight[top], f.Severity.Rank())
		}
		symptoms[cause] = append(symptoms[cause], f)
		weight[f] = max(weight[f], f.Severity.Rank())
	}
	ordered := make([]*Finding, 0, len(findings))
	var walk func(cause string)
	walk = func(cause string) {
		slices.SortFunc(symptoms[cause], func(a, b *Finding) int {
			return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(ending(a), ending(b)), cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.ID, b.ID))
		})
		for _, f := range symptoms[cause] {
			ordered = append(ordered, f)
			walk(f.ID)
		}
	}
	walk("")
	return ordered
}

// urgency breaks ties by reach: the cluster, then a DaemonSet, then one node or pod.
func urgency(f *Finding) int {
	switch {
	case f.summary:
		return 3
	case f.Rule == "daemonset-short": // it says the least
		return 0
	case f.Object.Kind == watch.KindDaemonSet:
		return 2
	}
	return 1
}

// ending puts what still holds before what has ended.
func ending(f *Finding) int {
	if f.Active() {
		return 0
	}
	return 1
}
