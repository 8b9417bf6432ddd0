package pane

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// resolvedRows gives a row to each problem that ended within the window, the latest first.
// Earlier episodes of the same problem are counted in that row.
func resolvedRows(f *frame.Frame) []widget.Row {
	if f.FaultsOnly {
		return nil
	}
	type problem struct {
		rule   string
		object watch.Ref
		nodes  string
	}
	episodes := map[problem]int{}
	var rows []widget.Row
	objectName := func(g *finding.Finding) string { return g.Object.String() }
	for _, g := range widget.Search(f.Search, resolvedProblems(f), objectName) {
		key := problem{g.Rule, g.Object, strings.Join(g.Nodes, " ")}
		episodes[key]++
		if episodes[key] > 1 {
			continue
		}
		// This function runs after the loop has ended, so it sees the final count.
		lines := func(width int, selected bool) []term.Line {
			times := ""
			if episodes[key] > 1 {
				times = fmt.Sprintf(" (%d times)", episodes[key])
			}
			line := term.Faint.Text("RESOLVED %s  at %s%s: %s", g.Object, term.Clock(g.End()), times, g.Summary)
			const maxLines = 1
			return clipIfCrowded(f, f.ShortenNames(line, width).Wrap(width, labelWidth), width, maxLines, selected)
		}
		rows = append(rows, widget.Row{ID: g.ID, Object: g.Object, Finding: g, Lines: lines})
	}
	mostRows := maxResolvedRows
	if f.Problems > 0 {
		mostRows = 1
	}
	if len(rows) > mostRows && !f.Zoomed && f.Search == "" {
		return []widget.Row{foldResolved(f, rows)}
	}
	return rows
}

// maxResolvedRows is how many resolved problems get a row each, if no problem needs the room.
const maxResolvedRows = 3

// foldResolved makes one row of many. It opens the latest.
func foldResolved(f *frame.Frame, rows []widget.Row) widget.Row {
	var names []string
	for _, row := range rows {
		if name := row.Object.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	folded := rows[0]
	line := term.Faint.Text("RESOLVED %d problems  ", len(rows)).And(term.Accent, "1:list").
		And(term.Faint, "  the last at %s; %s", term.Clock(folded.Finding.End()), words.List(names, 4))
	folded.Lines = func(width int, _ bool) []term.Line { return []term.Line{f.ShortenNames(line, width).Clip(width)} }
	return folded
}

// resolvedProblems lists the causes above info that ended within the window and are not muted, the latest first.
func resolvedProblems(f *frame.Frame) []*finding.Finding {
	var resolved []*finding.Finding
	for _, g := range f.Ended {
		isProblem := g.Severity != finding.Info && g.Cause == ""
		if isProblem && f.Now.Sub(g.Until) <= f.Window && !isSuperseded(f, g) {
			resolved = append(resolved, g)
		}
	}
	resolved, _ = f.Session.VisibleFindings(resolved, f.Namespace)
	slices.SortStableFunc(resolved, func(a, b *finding.Finding) int { return b.Until.Compare(a.Until) })
	return resolved
}

// supersedeWithin is how soon after a finding's end another must have begun, to count as the same trouble.
const supersedeWithin = 5 * time.Second

// isSuperseded reports whether an ended finding only gave way to a better account of the same trouble.
func isSuperseded(f *frame.Frame, ended *finding.Finding) bool {
	object := ended.Object
	if object.Kind == watch.KindCluster && len(ended.Nodes) > 0 {
		object = watch.NodeRef(ended.Nodes[0])
	}
	return slices.ContainsFunc(f.FindingsAbout(object), func(active *finding.Finding) bool {
		return active.Severity != finding.Info && active.Since.Sub(ended.Until) < supersedeWithin
	})
}
