package pane

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// mismatches are the rules that mismatchLines can word.
var mismatches = []string{"selector-conflict", "selector-matches-nothing"}

func init() {
	register(pane{
		Number: 5,
		Title:  func(*frame.Frame) string { return "Selector mismatches" },
		Rows:   selectorRows,
	})
}

func selectorRows(f *frame.Frame) widget.Rows {
	if why := blind(f, watch.DaemonSets, watch.Nodes, watch.Pods); why != nil {
		return widget.RowsOf(why)
	}
	var found []widget.Row
	for _, d := range f.MatchingDaemonSets(f.Search) {
		for _, g := range f.About(d.Ref()) {
			if t := f.Table(d.Ref()); t != nil && slices.Contains(mismatches, g.Rule) &&
				(!f.FaultsOnly || g.Severity != finding.Info) {
				found = append(found, widget.Row{
					ID: g.ID, Object: d.Ref(), Finding: g, Lines: func(width int, _ bool) []term.Line {
						return mismatchLines(f, t, g, width)
					},
				})
			}
		}
	}
	return orNone(f, widget.RowsOf(found), "none: every selector is met")
}

func mismatchLines(f *frame.Frame, t *placement.Table, g *finding.Finding, width int) []term.Line {
	selector, source, lacking := words.Labels(t.Added.Selector), frame.SelectorSource(t.Added),
		"not on "+words.List(g.Nodes, 3+width/25)
	switch {
	case t.Selected == 0:
		selector, source, lacking = cmp.Or(words.Labels(t.Selector), "its affinity"), "the template", "no node has it"
	case g.Rule != "selector-conflict":
		selector, source, lacking = cmp.Or(words.Labels(t.Selector), "every node"), "the template",
			"taints keep it off all of them"
	case len(t.Added.Contradicts) > 0 || selector == "":
		selector, lacking = cmp.Or(selector, "a selector"), "contradicts the template"
	}
	head := term.Normal.Text("%s ", t.Ref()).And(term.SeverityStyle(g.Severity), "%s", selector)
	return slices.Concat(head.Wrap(width, 1),
		f.ShortenNames(term.Normal.Text(" from %s; %s", source, lacking), width).Wrap(width, 1))
}
