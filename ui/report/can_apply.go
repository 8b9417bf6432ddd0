package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"

	"kubevitals/diagnose/foresee"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// WriteForesight writes what applying some manifests would do, as text or JSON.
func WriteForesight(w io.Writer, server watch.Server, f *foresee.Forecast, format string) error {
	if format == "json" {
		return WriteJSON(w, struct {
			Schema  int    `json:"schema"`
			Context string `json:"context"`
			Clear   bool   `json:"clear"`
			*foresee.Forecast
		}{Schema, server.Context, f.ProblemCount() == 0, f})
	}
	out := bufio.NewWriter(w)
	PrintLine(out, "%s: %s", server.Name(), f.Verdict())
	for _, problem := range f.Problems {
		PrintLine(out, "PROBLEM  %s", problem.Text)
	}
	for _, d := range f.DaemonSets {
		PrintLine(out, "")
		PrintLine(out, "%s (%s) %s", d.Object, ChangeOf(d), d.Summary())
		for _, problem := range d.Problems {
			PrintLine(out, "  PROBLEM  %s", problem.Text)
		}
		for _, group := range UntroubledGroups(d) {
			PrintLine(out, "  %-12s %s", group.Outcome, GroupText(group))
		}
	}
	notes := ForesightNotes(f)
	if len(notes) > 0 {
		PrintLine(out, "")
	}
	for _, note := range notes {
		PrintLine(out, "%s", note)
	}
	return out.Flush()
}

// ChangeOf says what the manifests do to a DaemonSet, and where.
func ChangeOf(d *foresee.DaemonSet) string {
	switch {
	case d.Manifest == "":
		return "not in the manifests"
	case d.New:
		return "new, " + d.Manifest
	case d.NewTemplate:
		return "new template, " + d.Manifest
	}
	return "same template, " + d.Manifest
}

// UntroubledGroups lists the groups of nodes that no problem has told of.
func UntroubledGroups(d *foresee.DaemonSet) []foresee.Group {
	return slices.DeleteFunc(d.Groups(), func(group foresee.Group) bool {
		return slices.ContainsFunc(d.Problems, func(p foresee.Problem) bool { return p.Kind == string(group.Outcome) })
	})
}

// GroupText names some of a group's nodes, with their reason.
func GroupText(group foresee.Group) string {
	if group.Reason == "" {
		return words.List(group.Nodes, 4)
	}
	return words.List(group.Nodes, 3) + ": " + group.Reason
}

// ForesightNotes say what the forecast leaves out.
func ForesightNotes(f *foresee.Forecast) []string {
	var notes, kinds []string
	for _, what := range f.Unchecked {
		notes = append(notes, "not checked: "+what)
	}
	for _, kind := range slices.Sorted(maps.Keys(f.PassedOver)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, f.PassedOver[kind]))
	}
	if len(kinds) > 0 {
		notes = append(notes, "passed over: "+words.List(kinds, 8))
	}
	return notes
}
