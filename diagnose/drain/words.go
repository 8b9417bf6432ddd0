package drain

import (
	"fmt"
	"slices"
	"strings"

	"kubevitals/internal/words"
)

// Verdict is the forecast in a sentence.
func (f *Forecast) Verdict() string {
	var blocked, waiting []string
	var stranded, lost int
	for _, n := range f.Nodes {
		switch n.Outcome {
		case Blocked:
			blocked = append(blocked, n.Name)
		case Waits:
			waiting = append(waiting, n.Name)
		}
		stranded, lost = stranded+len(n.Stranded), lost+len(n.Lost)
	}
	var parts []string
	if len(blocked) > 0 {
		parts = append(parts, "it cannot finish on "+words.List(blocked, 3))
	}
	if len(waiting) > 0 {
		parts = append(parts, "it would have to wait on "+words.List(waiting, 3))
	}
	if len(parts) == 0 {
		parts = append(parts, "it would finish")
	}
	if stranded > 0 {
		parts = append(parts, words.Count(stranded, "pod")+" would stay Pending, unless an autoscaler adds a node")
	}
	if lost > 0 {
		parts = append(parts, words.Count(lost, "pod")+" would be lost")
	}
	return strings.Join(parts, "; ")
}

// Clear reports whether every node is.
func (f *Forecast) Clear() bool {
	return !slices.ContainsFunc(f.Nodes, func(n Node) bool { return !n.Clear() })
}

// Lines words notes, with one line for the pods that share a reason.
func Lines(notes []Note) (lines []string) {
	pods := map[string][]string{}
	for _, note := range notes {
		pods[note.Reason] = append(pods[note.Reason], note.Pod.String())
	}
	for _, note := range notes {
		switch alike := pods[note.Reason]; {
		case alike[0] != note.Pod.String():
		case len(alike) == 1:
			lines = append(lines, alike[0]+" "+note.Reason)
		default:
			lines = append(lines, fmt.Sprintf("%s, like %s, %s", alike[0], words.Count(len(alike)-1, "other pod"), note.Reason))
		}
	}
	return lines
}
