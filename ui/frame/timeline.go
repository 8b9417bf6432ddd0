package frame

import (
	"slices"
	"strings"
	"time"

	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A timeline is a line of cells, one for each step of the view's window, that shows a node's readiness over time. An X
// is NotReady and a ? is Unknown. Timeline is the entry, and TimeCells and CellIndex also serve the other plots.

// WindowText is the length of a time window, such as 1m or 6h.
func WindowText(d time.Duration) string { return strings.Replace(words.Duration(d), "60s", "1m", 1) }

// ReadinessStyle colours a node's readiness.
func ReadinessStyle(r watch.Readiness) term.Style {
	switch r {
	case watch.Ready:
		return term.Good
	case watch.NotReady, watch.Unknown:
		return term.Bad
	case watch.Absent:
		return term.Faint
	}
	return term.Normal
}

// TimeCells cuts the window before now into that many cells, and returns the start of the first and the length of each.
// The cells' edges stay put as time passes, so a picture is redrawn only when it really shifts.
func (f *Frame) TimeCells(count int, window time.Duration) (start time.Time, step time.Duration) {
	step = max(time.Millisecond, window/time.Duration(max(1, count)))
	return f.Now.Truncate(step).Add(-step * time.Duration(count-1)), step
}

// CellIndex returns which of the cells from TimeCells holds a time. It is -1 for a time before the first cell.
func CellIndex(t, start time.Time, step time.Duration) int {
	if t.Before(start) {
		return -1
	}
	return int(t.Sub(start) / step)
}

// byBadness lists the kinds of readiness in the order in which they win a cell, the winner last.
var byBadness = []watch.Readiness{watch.Absent, watch.Ready, watch.NotReady, watch.Unknown}

func badness(r watch.Readiness) int { return slices.Index(byBadness, r) }

// minTimelineWidth is one cell for the past and one for the present.
const minTimelineWidth = 2

// Timeline shows in each cell the worst readiness that any of the nodes had at that time. The last cell is the present.
// It also shows changes, in cells that have no outage.
func (f *Frame) Timeline(width int, nodes ...*watch.NodeRecord) term.Line {
	if width < minTimelineWidth {
		return nil
	}
	present := width - 1
	start, step := f.TimeCells(present, f.Window)
	worst := make([]int, width)
	scraped := f.scrapedCells(watch.PastOutages, present, start, step)
	for _, n := range nodes {
		addSpells(worst[:present], n, scraped, start, step)
		worst[present] = max(worst[present], badness(n.Readiness()))
		if !n.FromTableRow() { // A node that is known only from a row of kubectl's table has no past.
			addTransitions(worst[:present], n, start, step)
		}
	}
	cells := make([]term.Span, width)
	for i := range present {
		from := start.Add(step * time.Duration(i))
		cell := watch.Span{From: from, To: from.Add(step)}
		cells[i] = f.timelineCell(byBadness[worst[i]], cell, scraped != nil && scraped[i])
	}
	const isScraped = false
	thisMoment := watch.Span{From: f.Now, To: f.Now.Add(time.Millisecond)}
	cells[present] = f.timelineCell(byBadness[worst[present]], thisMoment, isScraped)
	for _, c := range f.changesOn(nodes) {
		i := CellIndex(c.at, start, step)
		if i >= 0 && i < present && worst[i] <= badness(watch.Ready) {
			cells[i] = term.Span{Style: term.Accent, Text: c.letter}
		}
	}
	return mergeCells(cells)
}

// addTransitions raises each cell of worst to the badness that the node had during that cell.
func addTransitions(worst []int, n *watch.NodeRecord, start time.Time, step time.Duration) {
	for i, t := range n.Transitions {
		// Events lose the changes between their first and their last, which a metrics server has.
		isOnlyGuessed := t.Reconstructed && i+1 < len(n.Transitions) && n.Transitions[i+1].Reconstructed
		hasThisOutage := func(s watch.Spell) bool { return s.State.IsDown() && s.Widened(time.Minute).Contains(t.At) }
		if isOnlyGuessed && slices.ContainsFunc(n.Spells, hasThisOutage) {
			continue
		}
		first := max(0, CellIndex(t.At, start, step))
		last := len(worst) - 1
		if i+1 < len(n.Transitions) {
			justBeforeNext := n.Transitions[i+1].At.Add(-time.Nanosecond)
			last = min(last, CellIndex(justBeforeNext, start, step))
		}
		bad := badness(t.To)
		for cell := first; cell <= last; cell++ {
			worst[cell] = max(worst[cell], bad)
		}
	}
}

// addSpells does the same for what a metrics server remembers of the node. scraped says for which cells that has
// figures.
func addSpells(worst []int, n *watch.NodeRecord, scraped []bool, start time.Time, step time.Duration) {
	if n.Life == nil || scraped == nil {
		return
	}
	raise := func(span watch.Span, readiness watch.Readiness) {
		bad := badness(readiness)
		first, last := cellsOf(span, len(worst), start, step)
		for cell := first; cell <= last; cell++ {
			if scraped[cell] {
				worst[cell] = max(worst[cell], bad)
			}
		}
	}
	raise(n.Life.Span, watch.Ready)
	for _, spell := range n.Spells {
		if spell.State.IsDown() {
			raise(spell.Span, watch.Readiness(spell.State))
		}
	}
}

// timelineCell draws the readiness within a span. What is only remembered has other glyphs than what we saw ourselves.
// isScraped says that a metrics server has figures for the span.
func (f *Frame) timelineCell(readiness watch.Readiness, span watch.Span, isScraped bool) term.Span {
	isUnseen := f.hiddenByGap(readiness, span.From, span.To)
	if isUnseen && !isScraped {
		return term.Span{Style: term.Faint, Text: f.Glyphs.Gap}
	}
	// The cell is from before we watched or from a gap, or the source is a dump or a log, in which we watched no change.
	remembered := !span.To.After(f.Began) || isUnseen || !f.Covers().WatchedOverTime
	switch readiness {
	case watch.Ready:
		if remembered {
			return term.Span{Style: term.Good, Text: f.Glyphs.RememberedReady}
		}
		return term.Span{Style: term.Good, Text: f.Glyphs.Ready}
	case watch.NotReady:
		return term.Span{Style: term.Bad, Text: words.Either(remembered, "x", "X")}
	case watch.Unknown:
		return term.Span{Style: term.Bad, Text: words.Either(remembered, "u", "?")}
	}
	return term.Span{Style: term.Normal, Text: " "}
}

// hiddenByGap reports whether a gap in the history covers the whole cell. For a Ready cell, a gap in any part of the
// cell is enough, since an outage could hide there.
func (f *Frame) hiddenByGap(readiness watch.Readiness, from, to time.Time) bool {
	for _, gap := range f.Gaps {
		stillOpen := gap.To.IsZero()
		reachesEnd := stillOpen || !gap.To.Before(to)
		if !gap.From.After(from) && reachesEnd {
			return true
		}
		reachesCell := stillOpen || gap.To.After(from)
		if readiness == watch.Ready && gap.From.Before(to) && reachesCell {
			return true
		}
	}
	return false
}

// mergeCells makes one span of each run of cells that have the same style.
func mergeCells(cells []term.Span) term.Line {
	var line term.Line
	var run strings.Builder
	for i, cell := range cells {
		run.WriteString(cell.Text)
		runEnds := i+1 == len(cells) || cells[i+1].Style != cell.Style
		if runEnds {
			line = append(line, term.Span{Style: cell.Style, Text: run.String()})
			run.Reset()
		}
	}
	return line
}
