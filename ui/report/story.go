package report

import (
	"slices"
	"strings"

	"kubevitals/diagnose/finding"
)

// A Story is a root finding and then its symptoms, each after its cause.
type Story []*finding.Finding

// Root is the finding that explains all the others.
func (s Story) Root() *finding.Finding { return s[0] }

// Symptoms are the findings after the root.
func (s Story) Symptoms() []*finding.Finding { return s[1:] }

// IsProblem reports whether the story's root is a warning or critical.
func (s Story) IsProblem() bool { return s.Root().Severity != finding.Info }

// Stories splits findings, which must be in the order of finding.Order, at each root.
func Stories(findings []*finding.Finding) []Story {
	var stories []Story
	var path []string // The IDs from the present story's root down to the last finding.
	start := 0
	for i, f := range findings {
		depth := slices.Index(path, f.Cause) + 1
		if depth == 0 { // Its cause is not in the present story, so it begins the next.
			stories = append(stories, nil)
			start = i
		}
		path = append(path[:depth], f.ID)
		// The present story now reaches up to f.
		stories[len(stories)-1] = slices.Clip(findings[start : i+1])
	}
	return stories
}

// CountProblems counts the stories whose root is a warning or critical.
func CountProblems(stories []Story) int {
	count := 0
	for _, story := range stories {
		if story.IsProblem() {
			count++
		}
	}
	return count
}

// SeverityLabel is a severity in four letters: INFO, WARN or CRIT.
func SeverityLabel(s finding.Severity) string { return strings.ToUpper(string(s)[:4]) }
