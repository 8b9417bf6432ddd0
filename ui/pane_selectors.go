package ui

import (
	"cmp"
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// mismatches are the rules that mismatchLines can word.
var mismatches = []string{"selector-conflict", "selector-matches-nothing"}

var selectorsPane = pane{
	title: func(*frame) string { return "Selector mismatches" },
	rows: func(f *frame) rows {
		if blind := f.blind(watch.DaemonSets, watch.Nodes, watch.Pods); blind != nil {
			return listed(blind)
		}
		var found []row
		for _, d := range f.daemonSets() {
			for _, g := range f.About(d.Ref()) {
				if t := f.Table(d.Ref()); t != nil && slices.Contains(mismatches, g.Rule) && (!f.faultsOnly || g.Severity != diagnose.Info) {
					found = append(found, row{id: g.ID, object: d.Ref(), finding: g, lines: func(width int, _ bool) []line { return mismatchLines(t, g, width) }})
				}
			}
		}
		return f.orNone(listed(found), "none: every selector is met")
	},
}

func mismatchLines(t *placement.Table, g *diagnose.Finding, width int) []line {
	selector, source, lacking := words.Labels(t.Added.Selector), sourceOf(t.Added), "not on "+words.List(g.Nodes, 3+width/25)
	switch {
	case t.Selected == 0:
		selector, source, lacking = cmp.Or(words.Labels(t.Selector), "its affinity"), "the template", "no node has it"
	case g.Rule != "selector-conflict":
		selector, source, lacking = cmp.Or(words.Labels(t.Selector), "every node"), "the template", "taints bar it from them all"
	case len(t.Added.Contradicts) > 0 || selector == "":
		selector, lacking = cmp.Or(selector, "a selector"), "contradicts the template"
	}
	head := text(normal, "%s ", t.Ref()).and(severityStyle(g.Severity), "%s", selector)
	return slices.Concat(head.wrap(width, 1), text(normal, " from %s; %s", source, lacking).wrap(width, 1))
}

func sourceOf(a placement.Addition) string {
	switch {
	case a.Source != placement.Annotation:
		return a.From()
	case a.Key == watch.OpenShiftSelectorAnnotation:
		return "the project annotation"
	}
	return "the namespace annotation"
}
