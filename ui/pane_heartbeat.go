package ui

import (
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

var heartbeatPane = pane{
	title: func(f *frame) string { return "Heartbeat lag, grace " + words.Duration(f.Grace.Period) },
	rows:  heartbeatRows,
}

func heartbeatRows(f *frame) rows {
	if blind := f.blind(watch.Nodes, watch.Leases); blind != nil {
		return listed(blind)
	}
	// Those that can still be saved come first. The rest keep their places, so the pane is still.
	var late, silent []*watch.NodeRecord
	others := make([]*watch.NodeRecord, 0, len(f.nodes))
	for _, n := range f.nodes {
		switch {
		case n.Node == nil:
		case n.Readiness() == watch.Unknown:
			silent = append(silent, n)
		case f.Late(n):
			late = append(late, n)
		default:
			others = append(others, n)
		}
	}
	slices.SortStableFunc(late, func(a, b *watch.NodeRecord) int { return a.LastBeat.Compare(b.LastBeat) })
	nodes := slices.Insert(others, 0, append(late, silent...)...)
	longest := longestName(nodes)
	return f.orNone(nodeRows(nodes, func(n *watch.NodeRecord, width int) line {
		name, lag := nameWidth(longest, width), f.lagOf(n)
		room := 18
		if width > 70 {
			room, lag = 44, append(lag, text(faint, "%*s%s", max(1, 19-lag.width()), "", f.sources(n))...)
		}
		return slices.Concat(text(normal, "%s ", column(n.Name, name)), f.waits(n, width-name-room-2), text(normal, " "), lag)
	}), "no nodes")
}

func (f *frame) lagOf(n *watch.NodeRecord) line {
	lag := f.Lag(n)
	age := words.Duration(lag)
	if len(n.Beats) == 0 {
		age = "~" + age // from a timestamp, not from an arrival
	}
	switch {
	case n.LastBeat.IsZero():
		return text(faint, "none yet")
	case n.Readiness() == watch.Unknown:
		return text(bad, "%s, Unknown", age)
	case f.Late(n):
		if n.Guessed {
			lag = f.Silence(n)
		}
		if left := f.Grace.Period - lag; left >= time.Second {
			return text(warn, "%s Unknown in %s", words.Duration(lag), words.Duration(left))
		}
		return text(bad, "%s, overdue", words.Duration(lag))
	case n.Guessed && lag > f.Grace.Period && !f.Server.Still:
		return text(faint, "awaiting one") // its clock may be wrong
	}
	return text(faint, "%s", age)
}

// sources gives the age of the last heartbeat of each kind.
func (f *frame) sources(n *watch.NodeRecord) string {
	var parts []string
	for _, lease := range []bool{true, false} {
		kind := either(lease, "Lease", "status")
		for _, b := range slices.Backward(n.Beats) {
			if b.Lease == lease {
				parts = append(parts, kind+" "+words.Duration(f.AsOf().Sub(b.At())))
				break
			}
		}
	}
	return strings.Join(parts, ", ")
}

// waits draws the time between heartbeats, against the grace.
func (f *frame) waits(n *watch.NodeRecord, count int) line {
	values := slices.Repeat([]float64{-1}, max(0, count))
	look := faint
	for i := 1; i < len(n.Beats); i++ {
		if wait := n.Beats[i].At().Sub(n.Beats[i-1].At()); n.Beats[i].Resumed {
			values = append(values, -1)
		} else {
			values = append(values, wait.Seconds())
		}
	}
	if f.Late(n) {
		values, look = append(values, f.Silence(n).Seconds()), warn
	}
	return text(look, "%s", f.glyphs.spark(values[len(values)-max(0, count):], f.Grace.Period.Seconds()))
}
