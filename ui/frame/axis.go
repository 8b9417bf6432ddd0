package frame

import (
	"slices"
	"strings"
	"time"

	"kubevitals/ui/term"
	"kubevitals/watch"
)

// This file draws the time axis above the nodes' timelines, such as "-15m   -10m   -5m   now", and lists the changes
// that letters mark on the timelines.

// A change is something that was done to the cluster, and may explain what a timeline shows.
type change struct {
	at time.Time
	// letter marks the change on a timeline.
	letter string
}

const (
	fixLetter     = "F"
	rolloutLetter = "R"
	rebootLetter  = "B"
	cordonLetter  = "C"
)

// changeKinds names the letters.
var changeKinds = []struct{ letter, name string }{
	{fixLetter, "fix"}, {rolloutLetter, "rollout"}, {rebootLetter, "reboot"}, {cordonLetter, "cordon"},
}

// nodeChanges lists the node's last cordon and last reboot, as far as they are known.
func nodeChanges(n *watch.NodeRecord) []change {
	var changes []change
	cordoned := n.LastChanged(watch.Cordoned, "") // A cordon has no subject.
	if n.IsRegistered() && n.Node.Unschedulable {
		cordoned = n.CordonedAt()
	}
	if !cordoned.IsZero() {
		changes = append(changes, change{cordoned, cordonLetter})
	}
	if booted := n.Booted(); !booted.IsZero() {
		changes = append(changes, change{booted, rebootLetter})
	}
	return changes
}

// changesOn lists the changes that a timeline of these nodes shows. A node's has its own, and that of a group has the
// rollouts, which are of no one node.
func (f *Frame) changesOn(nodes []*watch.NodeRecord) []change {
	var changes []change
	if len(nodes) != 1 || f.NodeCount() == 1 {
		changes = slices.Clone(f.rollouts)
	}
	if len(nodes) != 1 {
		return changes
	}
	changes = append(changes, nodeChanges(nodes[0])...)
	for _, fix := range f.Fixes {
		if slices.Contains(fix.Objects, watch.NodeRef(nodes[0].Name)) {
			changes = append(changes, change{fix.At, fixLetter})
		}
	}
	return changes
}

// buildChanges lists the rollouts, and notes which letters show within the view's window.
func (f *Frame) buildChanges() {
	for _, ds := range f.DaemonSets {
		for _, edit := range ds.Edits {
			f.rollouts = append(f.rollouts, change{edit.At, rolloutLetter})
		}
		// Generation counts the changes of the template, and Written is when that was last written.
		editedBeforeWeWatched := len(ds.Edits) == 0 && ds.Generation > 1
		if editedBeforeWeWatched {
			f.rollouts = append(f.rollouts, change{ds.Written, rolloutLetter})
		}
	}
	isOld := func(c change) bool { return f.Now.Sub(c.at) > f.Window }
	f.rollouts = slices.DeleteFunc(f.rollouts, isOld)
	changes := slices.Clone(f.rollouts)
	for _, n := range f.Nodes {
		changes = append(changes, nodeChanges(n)...)
	}
	for _, fix := range f.Fixes {
		if slices.ContainsFunc(fix.Objects, func(o watch.Ref) bool { return o.Kind == watch.KindNode }) {
			changes = append(changes, change{fix.At, fixLetter})
		}
	}
	f.changes = slices.DeleteFunc(changes, isOld)
}

// ChangeLegend explains the letters that are on the timelines now, or is empty.
func (f *Frame) ChangeLegend() string {
	var used []string
	for _, kind := range changeKinds {
		if slices.ContainsFunc(f.changes, func(c change) bool { return c.letter == kind.letter }) {
			used = append(used, kind.letter+" "+kind.name)
		}
	}
	return strings.Join(used, ", ")
}

// blankAxisCell is a cell of the axis with no label.
var blankAxisCell = term.Span{Style: term.Heading, Text: " "}

// Axis is the header of timelines of that width. It shows how long ago each part was.
func (f *Frame) Axis(width int) term.Line {
	if width < minTimelineWidth {
		return nil
	}
	cells := slices.Repeat([]term.Span{blankAxisCell}, width)
	labelAxis(cells, width-len("now"), "now")
	const parts = 3
	for part := range parts {
		ago := f.Window * time.Duration(parts-part) / parts
		labelAxis(cells, part*(width-1)/parts, "-"+WindowText(ago))
	}
	return mergeCells(cells)
}

// labelAxis writes the text into the cells from start on, unless it would touch another label.
func labelAxis(cells []term.Span, start int, text string) {
	end := start + len(text)
	if start < 0 || end > len(cells) {
		return
	}
	for _, cell := range cells[max(0, start-1):min(len(cells), end+1)] {
		if cell != blankAxisCell {
			return
		}
	}
	for i := range text {
		cells[start+i].Text = text[i : i+1]
	}
}
