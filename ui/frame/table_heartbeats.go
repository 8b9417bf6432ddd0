package frame

import (
	"slices"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// lags draws the columns about heartbeats. Each asks for a total's slowest node, which takes a walk through thousands.
type lags struct {
	*Frame
	found map[*roster.Node]*watch.NodeRecord
}

// slowest is the node whose heartbeat is oldest, or nil. A lag that rests on a node's own clock alone does not count.
func (f lags) slowest(n *roster.Node) *watch.NodeRecord {
	worst, found := f.found[n]
	if found {
		return worst
	}
	for _, m := range n.Records() {
		known := m.Node != nil && !m.LastBeat.IsZero() && (!m.Guessed || f.Late(m) || m.Readiness() == watch.Unknown)
		if known && (worst == nil || m.LastBeat.Before(worst.LastBeat)) {
			worst = m
		}
	}
	f.found[n] = worst
	return worst
}

func (f lags) look(n *roster.Node) term.Style {
	switch worst := f.slowest(n); {
	case worst != nil && worst.Readiness() == watch.Unknown:
		return term.Bad
	case worst != nil && f.Late(worst):
		return term.Warn
	}
	return term.Faint
}

// gauge is full when the grace has run out.
func (f lags) gauge() nodeColumnOf {
	grace := words.Duration(f.Grace.Period)
	return nodeColumnOf{
		Title: "LAG", MinWidth: 7, WantWidth: 14,
		Header: func(width int) term.Line { return term.Heading.Text("0s%*s", width-2, grace) },
		Cell: func(n *roster.Node, width int) term.Line {
			look, share := f.look(n), 0.0
			if worst := f.slowest(n); worst != nil {
				share = f.Lag(worst).Seconds() / f.Grace.Period.Seconds()
			}
			return f.Glyphs.Gauge(words.Either(look == term.Faint, term.Good, look), share, width)
		},
	}
}

func (f lags) inWords(rows []*roster.Node) nodeColumnOf {
	cell := func(n *roster.Node, _ int) term.Line {
		if n.NodeRecord != nil {
			return f.LagText(n.NodeRecord)
		}
		var silent, late int
		for _, m := range n.Members {
			silent, late = silent+words.Bit(m.Readiness() == watch.Unknown), late+words.Bit(m.State == roster.Late)
		}
		switch worst := f.slowest(n); {
		case silent > 0:
			return term.Bad.Text("%d silent", silent)
		case late > 0:
			return term.Warn.Text("%d late", late)
		case worst != nil:
			return term.Faint.Text("%s", words.Duration(f.Lag(worst)))
		}
		return nil
	}
	// Those in trouble come first, and have the longest words.
	width := len("OLDEST")
	for _, n := range rows[:min(len(rows), 20)] {
		width = max(width, cell(n, 0).Width())
	}
	return nodeColumnOf{Title: "OLDEST", MinWidth: width, WantWidth: width, Cell: cell}
}

// waits draws the longest time between heartbeats in each step of the window, against the grace.
func (f lags) waits() nodeColumnOf {
	return nodeColumnOf{Title: "LONGEST WAIT", MinWidth: 12, WantWidth: 12, Stretches: true,
		Cell: func(n *roster.Node, width int) term.Line {
			start, step := f.TimeCells(width, f.Window)
			values := slices.Repeat([]float64{-1}, width)
			// In milliseconds, since a total has hundreds of thousands of beats, and sums of times are slow.
			origin, span := start.UnixMilli(), step.Milliseconds()
			note := func(from, to int64) {
				for c := max(0, (from-origin)/span); to > origin && c <= min(int64(width-1), (to-origin)/span); c++ {
					values[c] = max(values[c], float64(to-from)/1000)
				}
			}
			for _, m := range n.Records() {
				for i := 1; i < len(m.Beats); i++ {
					if !m.Beats[i].Resumed {
						note(m.Beats[i-1].At().UnixMilli(), m.Beats[i].At().UnixMilli())
					}
				}
				if m.Node != nil && (f.Late(m) || m.Readiness() == watch.Unknown) {
					note(f.Now.Add(-f.Silence(m)).UnixMilli(), f.Now.UnixMilli())
				}
			}
			return f.look(n).Text("%s", f.Glyphs.Sparkline(values, f.Grace.Period.Seconds()))
		}}
}
