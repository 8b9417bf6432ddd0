package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// A Story is a root finding and then its symptoms, each after its cause.
type Story []*diagnose.Finding

// Stories cuts findings, which are in story order, at each root.
func Stories(findings []*diagnose.Finding) (all []Story) {
	var chain []string // from the story's root down to the last finding
	start := 0
	for i, f := range findings {
		depth := slices.Index(chain, f.Cause) + 1
		if depth == 0 {
			all, start = append(all, nil), i
		}
		chain, all[len(all)-1] = append(chain[:depth], f.ID), findings[start:i+1:i+1]
	}
	return all
}

// Depth is the distance of f, which is in the story, from its root.
func (s Story) Depth(f *diagnose.Finding) int {
	if i := slices.IndexFunc(s, func(cause *diagnose.Finding) bool { return cause.ID == f.Cause }); i >= 0 && f != s[0] {
		return 1 + s.Depth(s[i])
	}
	return 0
}

// ImpactRule finds the workloads that a silent node has taken with it.
const ImpactRule = "workloads-stranded"

// Impact is the symptom that says which workloads suffer most, or nil.
func (s Story) Impact() (worst *diagnose.Finding) {
	for _, f := range s[1:] {
		if f.Rule == ImpactRule && (worst == nil || f.Severity.Rank() > worst.Severity.Rank()) {
			worst = f
		}
	}
	return worst
}

// Problems counts the stories that are more than information.
func Problems(stories []Story) (n int) {
	for _, story := range stories {
		if story[0].Severity != diagnose.Info {
			n++
		}
	}
	return n
}

// An Effect is one symptom, or several of one rule that are told together.
type Effect struct {
	Depth int
	Parts []*diagnose.Finding
}

// Effects lists the symptoms, but for those that the cause stands for. More than two of a rule make one.
func (s Story) Effects() (all []Effect) {
	cause, byRule := s[0], map[string][]*diagnose.Finding{}
	for _, f := range s[1:] {
		byRule[f.Rule] = append(byRule[f.Rule], f)
	}
	depths := map[string]int{}
	for _, f := range s[1:] {
		depths[f.ID] = depths[f.Cause] + 1
		switch alike := byRule[f.Rule]; {
		case cause.Object.Kind == watch.KindCluster && f.Rule == cause.Rule:
			depths[f.ID] = 0 // its evidence lists them
		case len(alike) <= 2:
			all = append(all, Effect{depths[f.ID], []*diagnose.Finding{f}})
		case alike[0] == f:
			all = append(all, Effect{depths[f.ID], alike})
		}
	}
	return all
}

func (e Effect) String() string {
	first := e.Parts[0]
	if len(e.Parts) == 1 {
		return fmt.Sprintf("%s: %s%s", first.Object, first.Summary, ending(first))
	}
	objects := sets.New[string]()
	for _, f := range e.Parts {
		objects.Insert(f.Object.String())
	}
	return fmt.Sprintf("%s on %s; on %s: %s", first.Rule, words.List(sets.List(objects), 5), first.Object, first.Summary)
}
