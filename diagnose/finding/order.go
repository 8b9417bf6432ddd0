package finding

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/watch"
)

// Order puts the worst story first, and each finding before its symptoms. A
// finding whose cause is not among them starts a story of its own.
func Order(findings []*Finding) []*Finding {
	ids, symptoms, weight := ByID(findings), map[string][]*Finding{}, map[*Finding]int{}
	for _, f := range findings {
		cause := f.Cause
		if top := root(ids, f); ids[cause] == nil {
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
			return cmp.Or(weight[b]-weight[a], compareEnds(a, b), reach(b)-reach(a), strings.Compare(a.ID, b.ID))
		})
		for _, f := range symptoms[cause] {
			ordered = append(ordered, f)
			walk(f.ID)
		}
	}
	walk("")
	return ordered
}

// ByID indexes findings.
func ByID(findings []*Finding) map[string]*Finding {
	ids := make(map[string]*Finding, len(findings))
	for _, f := range findings {
		ids[f.ID] = f
	}
	return ids
}

// root follows a finding's causes to the first of them.
func root(ids map[string]*Finding, f *Finding) *Finding {
	for ids[f.Cause] != nil {
		f = ids[f.Cause]
	}
	return f
}

// reach ranks more nodes above fewer, those above a DaemonSet, and that above one node or pod.
func reach(f *Finding) int {
	switch {
	case f.Object.Kind == watch.KindCluster && len(f.Nodes) > 0:
		return 3 + len(f.Nodes)
	case f.Vague:
		return 0
	case f.Object.Kind == watch.KindDaemonSet:
		return 2
	}
	return 1
}

// compareEnds puts what still holds before what has ended.
func compareEnds(a, b *Finding) int {
	switch {
	case a.Active() == b.Active():
		return 0
	case a.Active():
		return -1
	}
	return 1
}
