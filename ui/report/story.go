package report

import (
	"slices"

	"kubevitals/diagnose/finding"
)

// A Story is a root finding and then its symptoms, each after its cause.
type Story []*finding.Finding

// Stories cuts findings, which are in story order, at each root.
func Stories(findings []*finding.Finding) (all []Story) {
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
func (s Story) Depth(f *finding.Finding) int {
	if i := slices.IndexFunc(s, func(cause *finding.Finding) bool { return cause.ID == f.Cause }); i >= 0 && f != s[0] {
		return 1 + s.Depth(s[i])
	}
	return 0
}

// CountProblems counts the stories that are more than information.
func CountProblems(stories []Story) (n int) {
	for _, story := range stories {
		if story[0].Severity != finding.Info {
			n++
		}
	}
	return n
}
