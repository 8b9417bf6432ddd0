package frame

import (
	"slices"
	"strings"
	"time"

	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func WindowText(d time.Duration) string { return strings.Replace(words.Duration(d), "60s", "1m", 1) }

func ReadinessStyle(r watch.Readiness) term.Style {
	return map[watch.Readiness]term.Style{
		watch.Ready: term.Good, watch.NotReady: term.Bad, watch.Unknown: term.Bad, watch.Absent: term.Faint,
	}[r]
}

// TimeCells cuts the window into that many steps. Their edges stay put as time
// passes, so the picture is redrawn only when it really shifts.
func (f *Frame) TimeCells(count int, window time.Duration) (start time.Time, step time.Duration) {
	step = max(time.Millisecond, window/time.Duration(max(1, count)))
	return f.Now.Truncate(step).Add(-step * time.Duration(count-1)), step
}

var byBadness = []watch.Readiness{watch.Absent, watch.Ready, watch.NotReady, watch.Unknown}

// Timeline shows in each cell the worst that happened in it, to any of the nodes. That of one node has its changes too.
func (f *Frame) Timeline(count int, nodes ...*watch.NodeRecord) term.Line {
	if count < 2 {
		return nil
	}
	past := count - 1 // the last cell is the present
	start, step := f.TimeCells(past, f.Window)
	worst := make([]int, count)
	for _, n := range nodes {
		worst[past] = max(worst[past], badness(n.Readiness()))
		if n.Tabled() { // a row of a table has no past
			continue
		}
		for i, t := range n.Transitions {
			until := past - 1
			if i+1 < len(n.Transitions) {
				until = min(until, cellOf(n.Transitions[i+1].At.Add(-time.Nanosecond), start, step))
			}
			for c, bad := max(0, cellOf(t.At, start, step)), badness(t.To); c <= until; c++ {
				worst[c] = max(worst[c], bad)
			}
		}
	}
	cells := make([]term.Span, count)
	for i := range past {
		from := start.Add(step * time.Duration(i))
		cells[i] = f.cell(byBadness[worst[i]], from, from.Add(step))
	}
	cells[past] = f.cell(byBadness[worst[past]], f.Now, f.Now.Add(time.Millisecond))
	if len(nodes) == 1 {
		for _, m := range nodeMarks(nodes[0]) {
			if c := cellOf(m.at, start, step); c >= 0 && c < past && worst[c] <= badness(watch.Ready) {
				cells[c] = term.Span{Style: term.Accent, Text: m.letter}
			}
		}
	}
	return joined(cells)
}

func badness(r watch.Readiness) int { return slices.Index(byBadness, r) }

// cellOf is negative for a time before the first.
func cellOf(t, start time.Time, step time.Duration) int {
	return words.Either(t.Before(start), -1, int(t.Sub(start)/step))
}

// joined makes one span of each run of cells that have the same style.
func joined(cells []term.Span) (l term.Line) {
	var run strings.Builder
	for i, c := range cells {
		if run.WriteString(c.Text); i+1 == len(cells) || cells[i+1].Style != c.Style {
			l = append(l, term.Span{Style: c.Style, Text: run.String()})
			run.Reset()
		}
	}
	return l
}

func (f *Frame) cell(state watch.Readiness, from, to time.Time) term.Span {
	gap := slices.ContainsFunc(f.Gaps, func(g watch.Gap) bool {
		inside := !g.From.After(from) && (g.To.IsZero() || !g.To.Before(to))
		return inside || state == watch.Ready && g.From.Before(to) && (g.To.IsZero() || g.To.After(from))
	})
	remembered := !to.After(f.Began) || !f.Covers().Changes
	switch {
	case gap:
		return term.Span{Style: term.Faint, Text: f.Glyphs.Gap}
	case state == watch.Ready:
		return term.Span{Style: term.Good, Text: words.Either(remembered, f.Glyphs.RememberedReady, f.Glyphs.Ready)}
	case state == watch.NotReady:
		return term.Span{Style: term.Bad, Text: words.Either(remembered, "x", "X")}
	case state == watch.Unknown:
		return term.Span{Style: term.Bad, Text: words.Either(remembered, "u", "?")}
	}
	return term.Span{Style: term.Normal, Text: " "}
}
