package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Section is a titled part of a preview.
type Section struct {
	Title string
	Kind  SectionKind
	Lines []string
}

// A SectionKind is what a section holds.
type SectionKind int

// The kinds of section.
const (
	Prose SectionKind = iota
	Place
	Danger
	Caution
	Diff // lines that begin with + or -
	Commands
)

// PlanSections lays a plan out, what matters most first.
func PlanSections(p *apply.Plan) []Section {
	var warnings []string
	for _, w := range p.Warnings {
		warnings = append(warnings, strings.Split(w, "\n")...)
	}
	sections := slices.Concat([]Section{
		{"Context", Place, []string{p.Context}},
		{"Blocked", Danger, []string{p.Blocked}},
		{"Careful", Danger, p.Guards},
		{"Effect", Prose, p.Effects},
	}, outlook(p), []Section{
		{"Warning", Caution, warnings},
		{"Undo", Prose, []string{p.Reversal}},
		{"Change", Diff, p.Diff},
		{"kubectl", Commands, p.Commands},
	})
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Lines) == 0 || s.Lines[0] == "" })
}

// outlook says what becomes of the pods that a plan removes and, of a drain, whether it will finish.
func outlook(p *apply.Plan) []Section {
	if p.Forecast == nil {
		return nil
	}
	var obstacles, costs []drain.Note
	for _, n := range p.Forecast.Nodes {
		obstacles, costs = slices.Concat(obstacles, n.Held, n.Stranded, n.Lost), append(costs, n.Costs...)
	}
	var lines []string
	if len(p.Drains) > 0 {
		lines = []string{p.Forecast.Verdict()}
	}
	lines = append(lines, first(drain.Lines(obstacles))...)
	if len(p.Forecast.Unchecked) > 0 {
		lines = append(lines, "not checked: "+strings.Join(p.Forecast.Unchecked, "; "))
	}
	return []Section{
		{"Order", Prose, order(p, obstacles)},
		{"Outlook", words.Either(p.Forecast.Clear(), Prose, Caution), lines},
		{"Cost", Prose, first(drain.Lines(costs))},
	}
}

func order(p *apply.Plan, obstacles []drain.Note) (lines []string) {
	switch {
	case len(p.Drains) < 2:
	case p.InTurns():
		lines = append(lines,
			"cordons them all, then drains one at a time; each waits until the pods of the one before are ready elsewhere")
	default:
		lines = append(lines, "cordons them all, then drains them all at once")
	}
	if p.Forecast.Paced() && len(obstacles) == 0 {
		lines = append(lines, pacedOrder)
	}
	return lines
}

const pacedOrder = "room is short, so it evicts one pod at a time, the largest first; kubectl's drain could strand one"

// first keeps a long list from pushing the rest of a preview out of sight.
func first(lines []string) []string {
	const most = 8
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most], fmt.Sprintf("and %d more; kubevitals can-drain lists them", len(lines)-most))
}

// ChangeSections lays out a change that has been made.
func ChangeSections(e *apply.Entry) []Section {
	return []Section{{"Steps", Prose, e.Fates()}, {"Change", Diff, e.Diff()}, {"kubectl", Commands, e.Commands}}
}

// ChangedObjects names every object of a change, by kind.
func ChangedObjects(e *apply.Entry) string {
	var kinds []string
	names := map[string][]string{}
	for _, object := range e.Objects() {
		if names[object.Kind] == nil {
			kinds = append(kinds, object.Kind)
		}
		names[object.Kind] = append(names[object.Kind], object.String())
	}
	for i, kind := range kinds {
		kinds[i] = words.Agree(len(names[kind]), kind, kind+"s") + " " + strings.Join(names[kind], ", ")
	}
	return cmp.Or(strings.Join(kinds, "; "), "no object was changed")
}

// UndoHint gives the command that reverses a change.
func UndoHint(server watch.Server, id string) string {
	return strings.TrimSpace("To undo it: kubevitals undo " + id + " " + string(server.Kubectl))
}
