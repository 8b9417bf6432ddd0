package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// WritePlan writes a plan, which is the preview of what a fix will change, and the other remedies that would apply.
func WritePlan(w io.Writer, p *apply.Plan, others []finding.Offer) {
	PrintLine(w, "%s (%s)", p.Title, p.Fix)
	otherRemedies := Section{Title: "Others"}
	for _, o := range others {
		otherRemedies.Lines = append(otherRemedies.Lines, fmt.Sprintf("--remedy %s: %s", o.ID, o.Cost))
	}
	for _, section := range append(PlanSections(p), otherRemedies) {
		title := section.Title
		for _, line := range section.Lines {
			PrintLine(w, "  %-8s %s", title, line)
			title = "" // Only a section's first line has the title.
		}
	}
}

// PlanSections lays a plan out, with what matters most first. It leaves out the sections that are empty.
func PlanSections(p *apply.Plan) []Section {
	var warnings []string
	for _, w := range p.Warnings {
		warnings = append(warnings, strings.Split(w, "\n")...)
	}
	sections := []Section{
		{"Context", ContextName, []string{p.Context}},
		{"Blocked", Danger, []string{p.Blocked}},
		{"Careful", Danger, p.ReasonsToTypeName},
		{"Effect", Prose, p.Effects},
	}
	sections = append(sections, forecastSections(p)...)
	sections = append(sections,
		Section{"Warning", Caution, warnings},
		Section{"Undo", Prose, []string{p.Reversal}},
		Section{"Change", Diff, p.Diff},
		Section{"kubectl", Commands, p.Commands},
	)
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Lines) == 0 || s.Lines[0] == "" })
}

// forecastSections say what becomes of the pods that a plan removes and, for a drain, whether it will finish.
func forecastSections(p *apply.Plan) []Section {
	if p.Forecast == nil {
		return nil
	}
	var obstacles, costs []drain.Note
	for _, n := range p.Forecast.Nodes {
		// Held pods cannot be evicted, Stranded ones get no successor that runs, and Lost ones do not come back.
		obstacles = slices.Concat(obstacles, n.Held, n.Stranded, n.Lost)
		costs = append(costs, n.Costs...)
	}
	outlook := Section{Title: "Outlook", Kind: Prose}
	if !p.Forecast.Clear() {
		outlook.Kind = Caution
	}
	if len(p.DrainedNodes) > 0 {
		outlook.Lines = []string{p.Forecast.Verdict()}
	}
	outlook.Lines = append(outlook.Lines, firstNotes(obstacles)...)
	if len(p.Scalable) > 0 && !p.ScalesUp {
		outlook.Lines = append(outlook.Lines, scaleUpHint(p.Scalable))
	}
	if len(p.Forecast.Unchecked) > 0 {
		outlook.Lines = append(outlook.Lines, "not checked: "+strings.Join(p.Forecast.Unchecked, "; "))
	}
	return []Section{{"Order", Prose, drainOrder(p, obstacles)}, outlook, {"Cost", Prose, firstNotes(costs)}}
}

func scaleUpHint(deployments []watch.Ref) string {
	var names []string
	for _, d := range deployments {
		names = append(names, d.String())
	}
	return "one more replica of " + words.List(names, 3) + " would let it through: s here, or --scale-up"
}

// pacedOrder explains a drain that evicts its pods one by one, so that each finds room on another node.
const pacedOrder = "room is short, so it evicts one pod at a time, the largest first; kubectl's drain could strand one"

// drainOrder says in which order a drain takes its nodes and its pods, where there is a choice.
func drainOrder(p *apply.Plan, obstacles []drain.Note) []string {
	var lines []string
	if len(p.DrainedNodes) > 1 {
		order := "cordons them all, then drains them all at once"
		if p.OneNodeAtATime() {
			order = "cordons them, then drains one at a time, first those that can finish; each waits until the pods of " +
				"the one before are ready elsewhere"
		}
		lines = append(lines, order)
	}
	if p.Forecast.Paced() && len(obstacles) == 0 {
		lines = append(lines, pacedOrder)
	}
	return lines
}

// maxNoteLines keeps a long list of notes from pushing the rest of a plan out of sight.
const maxNoteLines = 8

// firstNotes puts the notes into lines, and counts the lines beyond maxNoteLines.
func firstNotes(notes []drain.Note) []string {
	lines := drain.FormatNotes(notes)
	if len(lines) <= maxNoteLines {
		return lines
	}
	more := fmt.Sprintf("and %d more; kubevitals can-drain lists them", len(lines)-maxNoteLines)
	return append(lines[:maxNoteLines], more)
}

// PlanJSON is the JSON form of a plan: its title and remedy, and each section's lines under its title in lower case.
func PlanJSON(p *apply.Plan) map[string]any {
	plan := map[string]any{"title": p.Title, "remedy": p.Fix, "needsForce": len(p.ReasonsToTypeName) > 0}
	for _, section := range PlanSections(p) {
		plan[strings.ToLower(section.Title)] = section.Lines
	}
	return plan
}
