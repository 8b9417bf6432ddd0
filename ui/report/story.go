package report

import (
	"slices"

	"kubevitals/diagnose"
)

// Stories cuts findings, which are in story order, at each root.
func Stories(findings []*diagnose.Finding) (all [][]*diagnose.Finding) {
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

// Depths gives each finding's distance from its root, for findings in story order.
func Depths(findings []*diagnose.Finding) map[string]int {
	depths := map[string]int{}
	for _, f := range findings {
		depths[f.ID] = 0
		if d, ok := depths[f.Cause]; ok {
			depths[f.ID] = d + 1
		}
	}
	return depths
}

// Problems counts the stories that are more than information.
func Problems(findings []*diagnose.Finding) (n int) {
	for _, story := range Stories(findings) {
		if story[0].Severity != diagnose.Info {
			n++
		}
	}
	return n
}
