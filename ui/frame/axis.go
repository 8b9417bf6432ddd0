package frame

import (
	"slices"
	"strings"
	"time"

	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A mark is a change that may explain what a timeline shows.
type mark struct {
	at     time.Time
	letter string
}

// markNames is in the order in which marks win a cell.
var markNames = [][2]string{{"F", "fix"}, {"R", "rollout"}, {"B", "reboot"}, {"C", "cordon"}}

func nodeMarks(n *watch.NodeRecord) (marks []mark) {
	cordoned := n.Changed(watch.Cordoned, "")
	if n.Node != nil && n.Node.Unschedulable {
		cordoned = n.CordonedAt()
	}
	for _, m := range []mark{{cordoned, "C"}, {n.Booted(), "B"}} {
		if !m.at.IsZero() {
			marks = append(marks, m)
		}
	}
	return marks
}

// findMarks lists the cluster's changes within the window.
func (f *Frame) findMarks() (marks []mark) {
	for _, n := range f.Nodes {
		marks = append(marks, nodeMarks(n)...)
	}
	for _, d := range f.DaemonSets {
		for _, e := range d.Edits {
			marks = append(marks, mark{e.At, "R"})
		}
		if len(d.Edits) == 0 && d.Generation > 1 {
			marks = append(marks, mark{d.Written, "R"})
		}
	}
	for _, fix := range f.Fixes {
		marks = append(marks, mark{fix.At, "F"})
	}
	return slices.DeleteFunc(marks, func(m mark) bool { return f.Now.Sub(m.at) > f.Window })
}

// MarkLegend explains the letters that are on the axis now, or is empty.
func (f *Frame) MarkLegend() string {
	var used []string
	for _, name := range markNames {
		if slices.ContainsFunc(f.marks, func(m mark) bool { return m.letter == name[0] }) {
			used = append(used, name[0]+" "+name[1])
		}
	}
	return strings.Join(used, ", ")
}

// Axis is the heading of timelines of that many cells: how long ago each part was, and what changed when.
func (f *Frame) Axis(count int) term.Line {
	if count < 2 {
		return nil
	}
	blank := term.Span{Style: term.Heading, Text: " "}
	cells := slices.Repeat([]term.Span{blank}, count)
	start, step := f.TimeCells(count-1, f.Window)
	for _, name := range slices.Backward(markNames) {
		for _, m := range f.marks {
			if c := cellOf(m.at, start, step); m.letter == name[0] && c >= 0 {
				cells[min(c, count-1)] = term.Span{Style: term.Accent, Text: m.letter}
			}
		}
	}
	// A label gives way to a mark.
	label := func(at int, text string) {
		if at < 0 || at+len(text) > count ||
			slices.ContainsFunc(cells[max(0, at-1):min(count, at+len(text)+1)], func(c term.Span) bool { return c != blank }) {
			return
		}
		for i := range text {
			cells[at+i].Text = text[i : i+1]
		}
	}
	label(count-len("now"), "now")
	for third := range 3 {
		label(third*(count-1)/3, "-"+WindowText(f.Window*time.Duration(3-third)/3))
	}
	return joined(cells)
}
