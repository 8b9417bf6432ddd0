package pane

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/past"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch/words"
)

// maxPastRows bounds the remembered incidents that the home screen lists.
const maxPastRows = 5

// pastRows say in one line what happened before we came. The latest few incidents follow, if the pane has room.
func pastRows(f *frame.Frame) []widget.Row {
	incidents := widget.Search(f.Search, f.Remembered, func(in past.Incident) string { return in.Root().Object.String() })
	if f.FaultsOnly || len(incidents) == 0 {
		return nil
	}
	const summaryLines = 2 // The calm verdict or a problem comes before them, and takes about as much.
	room := f.FindingLines - summaryLines - causeLines*f.Problems
	listed := facts.First(withoutLingering(f, incidents), max(0, min(maxPastRows, room)))
	maxLines := 1
	if room >= 2*len(listed) {
		maxLines = 2
	}
	rows := []widget.Row{pastSummaryRow(f, incidents, room > 0)}
	for _, incident := range listed {
		rows = append(rows, pastIncidentRow(f, incident.Root(), maxLines))
	}
	return rows
}

// withoutLingering leaves out the incidents that ended so lately that they still have a row among the problems.
func withoutLingering(f *frame.Frame, incidents []past.Incident) []past.Incident {
	hasRow := map[string]bool{}
	for _, story := range f.Stories {
		hasRow[f.IDInReport(story.Root().ID)] = true
	}
	return facts.Filter(incidents, func(in past.Incident) bool { return !hasRow[in.Root().ID] })
}

// pastSummaryRow counts the incidents. It names the latest too, unless they have rows of their own.
func pastSummaryRow(f *frame.Frame, incidents []past.Incident, haveRows bool) widget.Row {
	latest := incidents[0].Root()
	line := term.Warn.Text("PAST ").And(term.Normal, "%s before you came", words.Count(len(incidents), "incident"))
	if haveRows {
		line = line.And(term.Accent, "  P:open").And(term.Faint, "  from %s", frame.Witnesses(incidents))
	} else {
		line = line.And(term.Accent, "  P:open").And(term.Normal, "  ")
		line = append(line, f.PastLine(latest)...)
	}
	return widget.Row{ID: "past", Finding: latest, Object: latest.Object, Lines: func(width int, _ bool) []term.Line {
		return []term.Line{f.ShortenNames(line, width).Clip(width)}
	}}
}

func pastIncidentRow(f *frame.Frame, root *finding.Finding, maxLines int) widget.Row {
	return widget.Row{ID: root.ID, Object: root.Object, Finding: root, Lines: func(width int, selected bool) []term.Line {
		line := append(term.Faint.Text("%*s", labelWidth, ""), f.PastLine(root)...)
		lines := f.ShortenNames(line, width).Wrap(width, labelWidth+2)
		if selected {
			return lines
		}
		return clipLines(lines, width, maxLines)
	}}
}
