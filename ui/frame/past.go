package frame

import (
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/past"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file prepares what is remembered from before we came, for the panes and the pages.

// buildPast picks the remembered incidents that the view admits, and counts each node's outages within its window.
func (f *Frame) buildPast(previous *Frame) {
	if f.Before == nil {
		return
	}
	for _, incident := range f.Before.Within(max(f.Window, session.UsualLookBack)) {
		if visible, _ := f.Session.VisibleFindings(incident[:1], f.Namespace); len(visible) > 0 {
			f.Remembered = append(f.Remembered, incident)
		}
	}
	inWindow := f.Before.Within(f.Window - f.Now.Sub(f.Before.To))
	f.incidentsInWindow = len(inWindow)
	if previous.Diagnosis != nil && previous.Before == f.Before && previous.incidentsInWindow == len(inWindow) {
		f.pastOutages = previous.pastOutages
		return
	}
	f.pastOutages = map[string]int{}
	for _, incident := range inWindow {
		for _, node := range incident.Outages() {
			f.pastOutages[node]++
		}
	}
}

// PastLine words a remembered finding in one line, with its times.
func (f *Frame) PastLine(g *finding.Finding) term.Line {
	return term.Faint.Text("%s ", f.PastTimes(g)).And(term.Bold, "%s", g.Object).And(term.Normal, "  %s", g.Summary)
}

// PastTimes gives the start and the end of a remembered finding to the minute, as far as they are known.
func (f *Frame) PastTimes(g *finding.Finding) string {
	const clock = "15:04"
	start := g.Since.Local().Format(clock)
	end := g.Until.Local().Format(clock)
	text := start + "-" + end
	switch {
	case g.Remembered.StartUnknown:
		text = "?-" + end
	case g.Remembered.EndUnknown:
		text = start + "-?"
	case start == end && g.Until.Sub(g.Since) < time.Hour:
		text = start
	}
	if f.Now.Sub(g.Since) > 12*time.Hour {
		text = g.Since.Local().Format("Mon ") + text
	}
	return text
}

// Witnesses names the sources of some incidents.
func Witnesses(incidents []past.Incident) string {
	var names []string
	for _, incident := range incidents {
		for _, source := range incident.Root().Remembered.Sources {
			if !slices.Contains(names, string(source)) {
				names = append(names, string(source))
			}
		}
	}
	return words.List(names, len(names))
}

// PastLegend names the source and the coarsest step of what a plot shows from before we came, or is empty.
func (f *Frame) PastLegend(topic watch.Topic) string {
	window := watch.Span{From: f.Now.Add(-f.Window), To: f.Now}
	var resolution time.Duration
	for _, p := range f.Past {
		if p.Topic == topic && p.Overlaps(window) && slices.ContainsFunc(p.Scraped, window.Overlaps) {
			resolution = max(resolution, p.Resolution)
		}
	}
	if resolution == 0 {
		return ""
	}
	return "; past: Prometheus/" + WindowText(resolution)
}

// scrapedCells reports, for each cell of a plot, whether a metrics server has figures on the topic for its time. It is
// nil if the server has none at all.
func (f *Frame) scrapedCells(topic watch.Topic, count int, start time.Time, step time.Duration) []bool {
	var cells []bool
	for _, span := range f.Scraped(topic) {
		if cells == nil {
			cells = make([]bool, count)
		}
		first, last := cellsOf(span, count, start, step)
		for i := first; i <= last; i++ {
			cells[i] = true
		}
	}
	return cells
}

// cellsOf returns the first and the last of a plot's cells that the span touches. If none, the last is below the first.
func cellsOf(span watch.Span, count int, start time.Time, step time.Duration) (first, last int) {
	return max(0, CellIndex(span.From, start, step)), min(count-1, CellIndex(span.To, start, step))
}
