package pane

import (
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This is the first pane. A story is a root cause with its symptoms, which are shown as effects on branches below it.
// Here f is the frame and g is a finding. f.FindingLines is the pane's height, which decides how many effects show.

func init() {
	register(pane{Number: 1, Title: findingsTitle, Rows: findingRows})
}

const (
	// labelWidth is the width of a label such as "CRIT ". The later lines of a row are indented by that much.
	labelWidth = 5
	// causeLines is how many lines a cause may take in a crowded pane.
	causeLines = 2
	// roomyLinesPerFinding is how many lines the pane needs for each finding, not to count as crowded.
	roomyLinesPerFinding = 3
)

func findingsTitle(f *frame.Frame) string {
	if f.Problems > 0 {
		return "Findings: " + words.Count(f.Problems, "problem")
	}
	return "Findings"
}

// findingRows lists the problems or else a calm verdict, then the nodes that have returned, what happened before we
// came, the findings that are only information, the notes, and last the problems that are resolved.
func findingRows(f *frame.Frame) widget.Rows {
	var rows []widget.Row
	if f.Problems == 0 && f.Search == "" {
		rows = calmRows(f)
	}
	// What a calm verdict rests on matters less than what happened before.
	checked := rows[min(1, len(rows)):]
	rows = slices.Clip(rows[:min(1, len(rows))])
	rows = append(rows, storyRows(f)...)
	// The stories come worst first, so the returned nodes go in before the first story that is only information.
	firstInfo := slices.IndexFunc(rows, func(r widget.Row) bool {
		isRoot := r.Finding != nil && r.Finding.Cause == ""
		return isRoot && r.Finding.Severity == finding.Info
	})
	if firstInfo < 0 {
		firstInfo = len(rows)
	}
	rows = slices.Concat(rows[:firstInfo], returnedRows(f), pastRows(f), checked, rows[firstInfo:], noteRows(f),
		resolvedRows(f))
	return explainIfEmpty(f, widget.RowsOf(rows), "")
}

// storyRows gives each cause a row, with its effects below. Every cause gets on screen before any effect does, so the
// problems share only the spare lines for their effects.
func storyRows(f *frame.Frame) []widget.Row {
	var rows []widget.Row
	spareLines := f.FindingLines - causeLines*f.Problems
	for i, story := range matchingStories(f) {
		cause := story.Root()
		if f.FaultsOnly && cause.Severity == finding.Info {
			continue
		}
		effects := f.Effects[cause]
		shown := 0
		// Each story gets an equal share of the lines that the stories before it have left.
		if spareLines > 0 {
			problemsLeft := max(1, f.Problems-i)
			shown = min(len(effects), max(1, spareLines/problemsLeft))
		}
		spareLines -= shown
		rows = append(rows, causeRow(f, story, len(effects)-shown))
		for _, effect := range effects[:shown] {
			rows = append(rows, effectRow(f, effect))
		}
	}
	return rows
}

// matchingStories returns the stories in which any finding matches the search.
func matchingStories(f *frame.Frame) []report.Story {
	if f.Search == "" {
		return f.Stories
	}
	matchedNodes := map[watch.Ref]bool{}
	for _, n := range f.MatchedNodes {
		if node := watch.NodeRef(n.Label); f.Worst.HasFinding(node) {
			matchedNodes[node] = true
		}
	}
	matches := func(g *finding.Finding) bool {
		if strings.Contains(g.Rule, f.Search) || strings.Contains(g.Summary, f.Search) {
			return true
		}
		if g.Object.Kind == watch.KindNode {
			return matchedNodes[g.Object]
		}
		return widget.ContainsInOrder(strings.ToLower(g.Object.String()), strings.ToLower(f.Search))
	}
	var stories []report.Story
	for _, story := range f.Stories {
		if slices.ContainsFunc(story, matches) {
			stories = append(stories, story)
		}
	}
	return stories
}

// causeRow shows the root of a story, and names its best fix.
func causeRow(f *frame.Frame, story report.Story, hiddenEffects int) widget.Row {
	g := story.Root()
	return widget.Row{ID: g.ID, Object: g.Object, Finding: g, Lines: func(width int, selected bool) []term.Line {
		line := term.SeverityStyle(g.Severity).Text("%s ", report.SeverityLabel(g.Severity)).
			And(term.Bold, "%s  ", g.Object)
		line = append(line, hurtWorkloads(f, story)...).And(term.Normal, "%s", g.Summary)
		if g.Confidence == finding.Possible {
			line = line.And(term.Faint, " (possible)")
		}
		if f.Before != nil && !g.Recovered.IsZero() && g.Recovered.Before(f.Before.To) {
			line = line.And(term.Faint, " (over at %s, before you came)", term.Clock(g.Recovered))
		}
		if hiddenEffects > 0 {
			line = line.And(term.Faint, " (%s hidden)", words.Count(hiddenEffects, "effect"))
		}
		if g.Severity != finding.Info && f.CannotFix() == "" {
			if fix := apply.BestForFinding(f.Diagnosis, g); fix.ID != "" {
				line = line.And(term.Accent, "  f:%s", fix.ID)
			}
		}
		lines := f.ShortenNames(line, width).Wrap(width, labelWidth)
		return clipIfCrowded(f, lines, width, causeLines, selected)
	}}
}

// hurtWorkloads begins a headline with the workloads that are down or, if none is, that have lost half their pods.
func hurtWorkloads(f *frame.Frame, story report.Story) term.Line {
	var down, halved []string
	for _, impact := range story.Impacts(f.Now) {
		switch {
		case !impact.Ongoing, impact.Workload.Kind == watch.KindPod, impact.Workload.Kind == "Job": // These serve nobody.
		case impact.ReadyPods == 0:
			down = append(down, impact.Workload.String())
		case impact.LostPods >= impact.ReadyPods:
			halved = append(halved, impact.Workload.String())
		}
	}
	switch {
	case len(down) > 0:
		return term.Bad.Text("%s %s down: ", words.List(down, 1), words.Plural(len(down), "is", "are"))
	case len(halved) > 0:
		return term.Warn.Text("%s %s short of pods: ", words.List(halved, 1), words.Plural(len(halved), "is", "are"))
	}
	return nil
}

// effectRow shows an effect on a branch below its cause. Of several symptoms that are alike, the first stands for all.
func effectRow(f *frame.Frame, effect report.Effect) widget.Row {
	g := effect.Parts[0]
	return widget.Row{ID: g.ID, Object: g.Object, Finding: g, Lines: func(width int, selected bool) []term.Line {
		const branchWidth = 2
		indent := labelWidth + branchWidth*(effect.Depth-1)
		isImpact := g.Rule == report.ImpactRule // It is the effect on workloads.
		line := term.Faint.Text("%*s%s ", indent, "", f.Glyphs.Branch)
		if len(effect.Parts) > 1 {
			line = line.And(term.Normal, "%s of %d: ", words.Either(isImpact, "worst", "one"), len(effect.Parts))
		}
		if namesItsObject(f, effect) {
			line = line.And(term.Bold, "%s  ", g.Object)
		}
		line = line.And(term.Normal, "%s", g.Summary)
		maxLines := 1
		if isImpact {
			maxLines = 2
		}
		lines := f.ShortenNames(line, width).Wrap(width, indent+2*branchWidth)
		return clipIfCrowded(f, lines, width, maxLines, selected)
	}}
}

// namesItsObject reports whether an effect's row must name the object, because the rows above do not make it plain.
func namesItsObject(f *frame.Frame, effect report.Effect) bool {
	if len(effect.Parts) > 1 {
		return true
	}
	g := effect.Parts[0]
	cause := f.Finding(g.Cause)
	if cause == nil || g.Object.Kind == watch.KindCluster {
		return false
	}
	// The effect on workloads is moved up to just below the root, though its cause may be a symptom further down.
	shownAwayFromCause := effect.Depth == 1 && cause.Cause != ""
	return cause.Object != g.Object || shownAwayFromCause
}

// returnedRows gives a row to each machine that registered again without what its deleted Node had.
func returnedRows(f *frame.Frame) []widget.Row {
	var rows []widget.Row
	for _, r := range widget.Search(f.Search, f.Returned, func(r apply.ReturnedNode) string { return r.Subject.Name }) {
		lines := func(width int, _ bool) []term.Line {
			line := term.Good.Text("BACK ").And(term.Bold, "%s", r.Subject).
				And(term.Normal, "  lacks what the deleted Node had: %s", words.List(r.Lacks, 3)).
				And(term.Accent, "  f:%s", r.ID)
			if len(f.Returned) > 1 {
				line = line.And(term.Faint, "  space marks several")
			}
			return line.Wrap(width, labelWidth)
		}
		rows = append(rows, widget.Row{ID: "returned/" + r.UID, Object: r.Subject, Lines: lines})
	}
	return rows
}

// clipIfCrowded cuts a row to maxLines while the pane is crowded, unless the row is selected.
func clipIfCrowded(f *frame.Frame, lines []term.Line, width, maxLines int, selected bool) []term.Line {
	crowded := roomyLinesPerFinding*(len(f.VisibleFindings)+len(f.Ended)) > f.FindingLines
	if !crowded || selected {
		return lines
	}
	return clipLines(lines, width, maxLines)
}

// clipLines cuts a row to maxLines, and ends it with dots if it was longer.
func clipLines(lines []term.Line, width, maxLines int) []term.Line {
	if len(lines) <= maxLines {
		return lines
	}
	// The last line is filled up from the next. The padding makes it too wide, so that it always ends with dots.
	next := strings.TrimSpace(lines[maxLines].String())
	last := lines[maxLines-1].And(term.Normal, "%s%*s", next, width, "")
	return append(lines[:maxLines-1], last.Clip(width))
}
