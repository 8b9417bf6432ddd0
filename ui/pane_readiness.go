package ui

import (
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

var readinessPane = pane{
	title: func(f *frame) string { return "Readiness, last " + windowWords(f.window) },
	rows: func(f *frame) rows {
		if blind := f.blind(watch.Nodes); blind != nil {
			return listed(blind)
		}
		longest := longestName(f.nodes)
		return f.orNone(nodeRows(f.nodes, func(n *watch.NodeRecord, width int) line {
			const state = 10
			name := nameWidth(longest, width)
			return slices.Concat(text(normal, "%s ", column(n.Name, name)), f.timeline(n, width-name-state-2), text(normal, " "), f.stateOf(n))
		}), "this cluster has no nodes")
	},
}

func windowWords(d time.Duration) string { return strings.Replace(words.Duration(d), "60s", "1m", 1) }

func readinessStyle(r watch.Readiness) style {
	return map[watch.Readiness]style{watch.Ready: good, watch.NotReady: bad, watch.Unknown: bad, watch.Absent: faint}[r]
}

func (f *frame) stateOf(n *watch.NodeRecord) line {
	flaps := len(n.Departures(f.Now.Add(-f.window)))
	switch state := n.Readiness(); {
	case state == watch.Absent:
		return text(faint, "deleted")
	case state != watch.Ready && flaps > 1:
		return text(bad, "%s %dx", strings.Replace(string(state), "NotReady", "NotRdy", 1), flaps)
	case state != watch.Ready:
		return text(bad, "%s", state)
	case flaps > 0:
		return text(warn, "OK %s", words.Count(flaps, "flap"))
	case n.Node.Unschedulable:
		return text(warn, "cordoned")
	}
	return text(faint, "Ready")
}

// cells cuts the window into that many steps. Their edges stay put as time
// passes, so the picture is redrawn only when it really shifts.
func (f *frame) cells(count int, window time.Duration) (start time.Time, step time.Duration) {
	step = max(time.Millisecond, window/time.Duration(max(1, count)))
	return f.Now.Truncate(step).Add(-step * time.Duration(count-1)), step
}

var byBadness = []watch.Readiness{watch.Absent, watch.Ready, watch.NotReady, watch.Unknown}

// timeline shows in each cell the worst that happened in it.
func (f *frame) timeline(n *watch.NodeRecord, count int) (l line) {
	if count < 2 {
		return nil
	}
	count-- // the last cell is the present
	start, step := f.cells(count, f.window)
	var run span
	length := 0
	for i, first := 0, 0; i < count; i++ {
		from, to := start.Add(step*time.Duration(i)), start.Add(step*time.Duration(i+1))
		for first+1 < len(n.Transitions) && !n.Transitions[first+1].At.After(from) {
			first++
		}
		var worst watch.Readiness
		for _, t := range n.Transitions[min(first, len(n.Transitions)):] {
			if !t.At.Before(to) {
				break
			}
			if slices.Index(byBadness, t.To) > slices.Index(byBadness, worst) {
				worst = t.To
			}
		}
		next := f.cell(worst, from, to)
		if next != run && length > 0 {
			l, length = append(l, span{run.style, strings.Repeat(run.text, length)}), 0
		}
		run, length = next, length+1
	}
	return append(l, span{run.style, strings.Repeat(run.text, length)}, f.cell(n.Readiness(), f.Now, f.Now.Add(time.Millisecond)))
}

func (f *frame) cell(state watch.Readiness, from, to time.Time) span {
	gap := slices.ContainsFunc(f.Gaps, func(g watch.Gap) bool {
		inside := !g.From.After(from) && (g.To.IsZero() || !g.To.Before(to))
		return inside || state == watch.Ready && g.From.Before(to) && (g.To.IsZero() || g.To.After(from))
	})
	remembered := !to.After(f.Began) || f.Server.Still
	switch {
	case gap:
		return span{warn, f.glyphs.gap}
	case state == watch.Ready:
		return span{good, either(remembered, f.glyphs.wasReady, f.glyphs.ready)}
	case state == watch.NotReady:
		return span{bad, either(remembered, "x", "X")}
	case state == watch.Unknown:
		return span{bad, either(remembered, "u", "?")}
	}
	return span{normal, " "}
}
