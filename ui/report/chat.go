package report

import (
	"fmt"
	"time"

	"kubevitals/diagnose/facts"
)

// ForChat words a story in a few lines that make sense to someone who has not seen the screen.
func ForChat(cluster string, story Story, now time.Time) []string {
	const maxListed = 5
	root := story.Root()
	lines := []string{
		fmt.Sprintf("%s %s on %s: %s", labelOf(root), root.Object, cluster, root.Summary),
		fmt.Sprintf("%s, %s, %s; as of %s", root.Rule, root.Confidence, timesOf(root), shortTime(now, root.Since)),
	}
	for _, e := range facts.First(root.Evidence, maxListed) {
		lines = append(lines, "- "+shortTime(e.Time, root.Since)+" "+e.Text)
	}
	for _, impact := range facts.First(story.Impacts(now), maxListed) {
		lines = append(lines, "- "+impact.String())
	}
	return lines
}
