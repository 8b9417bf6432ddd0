package frame

import (
	"slices"
	"time"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// heartbeatColumns makes the columns of one table that are about heartbeats. A node's lag is the age of its last
// heartbeat. A row is a node, or a total, which sums up a group of nodes such as a zone.
type heartbeatColumns struct {
	frame *Frame
	// slowestOf caches the result of slowest. Each column asks for it, and a total may have thousands of nodes.
	slowestOf map[*roster.Node]*watch.NodeRecord
}

// slowest returns the row's node whose last heartbeat is the oldest, or nil if no node's lag is known.
func (h heartbeatColumns) slowest(row *roster.Node) *watch.NodeRecord {
	slowest, cached := h.slowestOf[row]
	if cached {
		return slowest
	}
	for _, n := range row.Records() {
		if !h.lagIsKnown(n) {
			continue
		}
		if slowest == nil || n.LastBeat.Before(slowest.LastBeat) {
			slowest = n
		}
	}
	h.slowestOf[row] = slowest
	return slowest
}

// lagIsKnown reports whether the node's lag can be trusted. A heartbeat that we did not see arrive is dated by the
// node's own clock (LastBeatGuessed), so its age counts only if the node is late or Unknown.
func (h heartbeatColumns) lagIsKnown(n *watch.NodeRecord) bool {
	if !n.IsRegistered() || n.LastBeat.IsZero() {
		return false
	}
	return !n.LastBeatGuessed || h.isLateOrSilent(n)
}

func (h heartbeatColumns) isLateOrSilent(n *watch.NodeRecord) bool {
	return h.frame.Late(n) || n.Readiness() == watch.Unknown
}

// style colours a row by its slowest node.
func (h heartbeatColumns) style(row *roster.Node) term.Style {
	slowest := h.slowest(row)
	switch {
	case slowest == nil:
		return term.Faint
	case slowest.Readiness() == watch.Unknown:
		return term.Bad
	case h.frame.Late(slowest):
		return term.Warn
	}
	return term.Faint
}

// gaugeColumn draws the lag as a bar, which is full when the grace period has run out.
func (h heartbeatColumns) gaugeColumn() nodeColumn {
	f := h.frame
	return nodeColumn{
		Title: "LAG", MinWidth: 7, WantWidth: 14,
		Header: func(width int) term.Line {
			return term.Heading.Text("0s%*s", width-len("0s"), words.Duration(f.Grace.Period))
		},
		Cell: func(row *roster.Node, width int) term.Line {
			share := 0.0
			if slowest := h.slowest(row); slowest != nil {
				share = f.Lag(slowest).Seconds() / f.Grace.Period.Seconds()
			}
			style := h.style(row)
			if style == term.Faint {
				style = term.Good
			}
			return f.Glyphs.Gauge(style, share, width)
		},
	}
}

// textColumn gives the lag in words.
func (h heartbeatColumns) textColumn(rows []*roster.Node) nodeColumn {
	// Only the first rows are measured. The nodes in trouble come first, and they have the longest texts.
	const measuredRows = 20
	width := len("OLDEST")
	for _, row := range rows[:min(len(rows), measuredRows)] {
		width = max(width, h.text(row).Width())
	}
	return nodeColumn{
		Title: "OLDEST", MinWidth: width, WantWidth: width,
		Cell: func(row *roster.Node, _ int) term.Line { return h.text(row) },
	}
}

// text is a node's lag. For a total, it counts the silent or late nodes, or else gives the longest lag.
func (h heartbeatColumns) text(row *roster.Node) term.Line {
	if !row.IsTotal() {
		return h.frame.LagText(row.NodeRecord)
	}
	var silent, late int
	for _, n := range row.Members {
		if n.Readiness() == watch.Unknown {
			silent++
		}
		if n.State == roster.Late {
			late++
		}
	}
	slowest := h.slowest(row)
	switch {
	case silent > 0:
		return term.Bad.Text("%d silent", silent)
	case late > 0:
		return term.Warn.Text("%d late", late)
	case slowest != nil:
		return term.Faint.Text("%s", words.Duration(h.frame.Lag(slowest)))
	}
	return nil
}

// waitsColumn draws the longest wait for a heartbeat in each step of the window. A full bar is the grace period.
func (h heartbeatColumns) waitsColumn() nodeColumn {
	f := h.frame
	return nodeColumn{
		Title: "LONGEST WAIT", MinWidth: 12, WantWidth: 12, Stretches: true,
		Cell: func(row *roster.Node, width int) term.Line {
			return h.style(row).Text("%s", f.Glyphs.Sparkline(h.longestWaits(row, width), f.Grace.Period.Seconds()))
		},
	}
}

// longestWaits returns, for each of that many cells, the seconds of the longest wait that overlaps the cell.
func (h heartbeatColumns) longestWaits(row *roster.Node, cells int) []float64 {
	f := h.frame
	longest := slices.Repeat([]float64{term.NoValue}, cells)
	// Times are in milliseconds here, since a total has hundreds of thousands of beats and time.Time is slow to subtract.
	start, step := f.TimeCells(cells, f.Window)
	startMilli := start.UnixMilli()
	stepMilli := step.Milliseconds()
	addWait := func(from, to int64) {
		if to <= startMilli {
			return
		}
		first := max(0, (from-startMilli)/stepMilli)
		last := min(int64(cells-1), (to-startMilli)/stepMilli)
		for i := first; i <= last; i++ {
			longest[i] = max(longest[i], float64(to-from)/1000)
		}
	}
	scraped := f.scrapedCells(watch.PastLags, cells, start, step)
	for _, n := range row.Records() {
		if scraped != nil {
			addScrapedWaits(longest, n, scraped, start, step)
		}
		for i := 1; i < len(n.Beats); i++ {
			// The first beat after a gap in our own watching says nothing of how long the node waited.
			if !n.Beats[i].Resumed {
				addWait(n.Beats[i-1].At().UnixMilli(), n.Beats[i].At().UnixMilli())
			}
		}
		if n.IsRegistered() && h.isLateOrSilent(n) { // The present wait has not ended yet.
			addWait(f.Now.Add(-f.Silence(n)).UnixMilli(), f.Now.UnixMilli())
		}
	}
	return longest
}

// addScrapedWaits raises the cells to the lags that a metrics server remembers of the node. Where that has no late
// heartbeat, the wait was the usual one.
func addScrapedWaits(longest []float64, n *watch.NodeRecord, scraped []bool, start time.Time, step time.Duration) {
	const usualWait = 10 * time.Second
	raise := func(span watch.Span, wait time.Duration) {
		first, last := cellsOf(span, len(longest), start, step)
		for cell := first; cell <= last; cell++ {
			if scraped[cell] {
				longest[cell] = max(longest[cell], wait.Seconds())
			}
		}
	}
	if n.Life != nil {
		raise(n.Life.Span, usualWait)
	}
	for _, spell := range n.Spells {
		switch spell.State {
		case watch.WasLagging:
			raise(spell.Span, spell.Lag)
		case watch.WasUnknown:
			raise(spell.Span, max(spell.Length(), time.Minute))
		}
	}
}
