package pane

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	register(pane{
		Number: 1,
		Title: func(f *frame.Frame) string {
			if f.Problems > 0 {
				return "Findings: " + words.Count(f.Problems, "problem")
			}
			return "Findings"
		},
		Rows: func(f *frame.Frame) widget.Rows { return orNone(f, widget.RowsOf(findingRows(f)), "") },
	})
}

func findingRows(f *frame.Frame) (rows []widget.Row) {
	stories := f.Stories
	if f.Search != "" { // a story is found by any of its parts
		matching := map[watch.Ref]bool{}
		for _, n := range f.MatchedNodes {
			if ref := watch.NodeRef(n.Label); f.Worst[ref] > 0 {
				matching[ref] = true
			}
		}
		stories = slices.DeleteFunc(slices.Clone(stories), func(story report.Story) bool {
			return !slices.ContainsFunc(story, func(g *finding.Finding) bool {
				resembles := g.Object.Kind != watch.KindNode &&
					widget.ContainsInOrder(strings.ToLower(g.Object.String()), strings.ToLower(f.Search))
				return matching[g.Object] || resembles || strings.Contains(g.Rule, f.Search) ||
					strings.Contains(g.Summary, f.Search)
			})
		})
	}
	count := f.Problems
	if count == 0 && f.Search == "" {
		rows = append(rows, widget.MessageRow(calm(f)))
		if f.Has(watch.Nodes) && f.Streams[watch.Pods].State != watch.Loading {
			rows = append(rows, widget.MessageRow(coverage(f)))
		}
	}
	// Every cause gets on screen before any story's symptoms do.
	spare := f.FindingLines - 2*count
	for i, story := range stories {
		if f.FaultsOnly && story[0].Severity == finding.Info {
			continue
		}
		effects := f.Effects[story[0]]
		shown := min(len(effects), max(spare/max(1, count-i), words.Bit(spare > 0)))
		spare -= shown
		rows = append(rows, findingRow(f, report.Effect{Parts: story[:1]}, len(effects)-shown))
		for _, e := range effects[:shown] {
			rows = append(rows, findingRow(f, e, 0))
		}
	}
	// After the problems, and before what is only for information.
	at := slices.IndexFunc(rows, func(r widget.Row) bool {
		return r.Finding != nil && r.Finding.Cause == "" && r.Finding.Severity == finding.Info
	})
	rows = slices.Insert(rows, words.Either(at < 0, len(rows), at), returnedRows(f)...)
	return slices.Concat(rows, noteRows(f), resolvedRows(f))
}

func returnedRows(f *frame.Frame) (rows []widget.Row) {
	for _, o := range widget.Search(f.Search, f.Returned, func(o apply.Return) string { return o.Subject.Name }) {
		rows = append(rows, widget.Row{ID: "returned/" + o.UID, Object: o.Subject,
			Lines: func(width int, _ bool) []term.Line {
				return term.Good.Text("BACK ").And(term.Bold, "%s", o.Subject).
					And(term.Normal, "  lacks what the deleted Node had: %s", words.List(o.Lacks, 3)).
					And(term.Accent, "  f:%s", o.ID).
					And(term.Faint, "%s", words.Either(len(f.Returned) > 1, "  space marks several", "")).Wrap(width, 5)
			}})
	}
	return rows
}

// superseded reports whether an ended finding only gave way to a better account of the same trouble.
func superseded(f *frame.Frame, g *finding.Finding) bool {
	object := g.Object
	if object.Kind == watch.KindCluster && len(g.Nodes) > 0 {
		object = watch.NodeRef(g.Nodes[0])
	}
	return slices.ContainsFunc(f.About(object), func(now *finding.Finding) bool {
		return now.Severity != finding.Info && now.Since.Sub(g.Until) < 5*time.Second
	})
}

// resolvedRows gives trouble that has ended a row, and counts its earlier episodes in that row.
func resolvedRows(f *frame.Frame) (all []widget.Row) {
	ended, _ := f.Session.VisibleFindings(slices.DeleteFunc(slices.Clone(f.Ended), func(g *finding.Finding) bool {
		minor := g.Severity == finding.Info || g.Cause != ""
		return f.FaultsOnly || minor || f.Now.Sub(g.Until) > f.Window || superseded(f, g)
	}), f.Namespace)
	slices.SortStableFunc(ended, func(a, b *finding.Finding) int { return b.Until.Compare(a.Until) })
	type trouble struct {
		rule   string
		object watch.Ref
		nodes  string
	}
	times := map[trouble]int{}
	for _, g := range widget.Search(f.Search, ended, func(g *finding.Finding) string { return g.Object.String() }) {
		same := trouble{g.Rule, g.Object, strings.Join(g.Nodes, " ")}
		if times[same]++; times[same] > 1 {
			continue
		}
		all = append(all, widget.Row{ID: g.ID, Object: g.Object, Finding: g,
			Lines: func(width int, selected bool) []term.Line {
				again := words.Either(times[same] > 1, fmt.Sprintf(" (%d times)", times[same]), "")
				l := term.Faint.Text("RESOLVED %s  at %s%s: %s", g.Object, term.Clock(g.Until), again, g.Summary)
				return fit(f, f.ShortenNames(l, width).Wrap(width, 5), width, 1, selected)
			}})
	}
	return all
}

// findingRow shows a cause, or one of its effects. The first of several that are alike stands for them.
func findingRow(f *frame.Frame, e report.Effect, hidden int) widget.Row {
	g, depth := e.Parts[0], e.Depth
	return widget.Row{ID: g.ID, Object: g.Object, Finding: g, Lines: func(width int, selected bool) []term.Line {
		l, most := term.SeverityStyle(g.Severity).Text("%s ", report.SeverityLabel(g.Severity)).And(term.Bold, "%s", g.Object).
			And(term.Normal, "  %s", g.Summary), 2
		switch {
		case depth > 0:
			l = term.Faint.Text("%*s%s ", 3+2*depth, "", f.Glyphs.Branch)
			if cause := f.Finding(g.Cause); len(e.Parts) > 1 {
				which := words.Either(g.Rule == report.ImpactRule, "worst", "one")
				l = l.And(term.Normal, "%s of %d: ", which, len(e.Parts)).And(term.Bold, "%s  ", g.Object)
			} else if cause != nil && g.Object.Kind != watch.KindCluster &&
				(cause.Object != g.Object || depth == 1 && cause.Cause != "") {
				l = l.And(term.Bold, "%s  ", g.Object)
			}
			l, most = l.And(term.Normal, "%s", g.Summary), 1+words.Bit(g.Rule == report.ImpactRule)
		case g.Confidence == finding.Possible:
			l = l.And(term.Faint, " (possible)")
		}
		if hidden > 0 {
			l = l.And(term.Faint, " (%s hidden)", words.Count(hidden, "effect"))
		}
		if fix := apply.BestForFinding(f.Diagnosis, g); depth == 0 && fix.Remedy != "" && f.CannotFix() == "" &&
			g.Severity != finding.Info {
			l = l.And(term.Accent, "  f:%s", fix.Remedy)
		}
		return fit(f, f.ShortenNames(l, width).Wrap(width, 5+2*depth+2*words.Bit(depth > 0)), width, most, selected)
	}}
}

// fit cuts a row to that many lines while the pane is crowded, unless it is selected.
func fit(f *frame.Frame, lines []term.Line, width, most int, selected bool) []term.Line {
	if crowded := 3*(len(f.VisibleFindings)+len(f.Ended)) > f.FindingLines; !crowded || selected || len(lines) <= most {
		return lines
	}
	last := lines[most-1].And(term.Normal, "%s%*s", strings.TrimSpace(lines[most].String()), width, "")
	return append(lines[:most-1], last.Clip(width))
}
