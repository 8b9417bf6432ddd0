package report

import (
	"strings"

	"kubevitals/diagnose"
)

// Stories groups findings, in story order, under their roots.
func Stories(findings []*diagnose.Finding) (all [][]*diagnose.Finding) {
	depths := Depths(findings)
	for _, f := range findings {
		if depths[f.ID] == 0 {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], f)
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

// Label is a severity in four letters.
func Label(s diagnose.Severity) string { return strings.ToUpper(string(s)[:4]) }

// Problems counts the stories that are more than information.
func Problems(findings []*diagnose.Finding) (n int) {
	for _, f := range findings {
		if f.Cause == "" && f.Severity != diagnose.Info {
			n++
		}
	}
	return n
}
