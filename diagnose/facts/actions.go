package facts

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxActions bounds what is listed as done during one incident.
const maxActions = 20

// ActionsDuring lists what was done to the nodes and DaemonSets within the span, and by whom if that is on record.
// The earliest is first.
func ActionsDuring(v *View, span watch.Span, nodes []string, daemonSets []watch.Ref) []finding.Change {
	list := changeList{span: span}
	for _, name := range nodes {
		if n := v.Node(name); n != nil {
			list.addNodeActions(n)
		}
	}
	for _, ref := range daemonSets {
		if d := v.DaemonSet(ref); d != nil {
			list.addTemplateChanges(d)
		}
	}
	for _, fix := range v.Fixes {
		list.add(fix.At, "kubevitals", "%s", fix.Title)
	}
	slices.SortStableFunc(list.changes, func(a, b finding.Change) int { return a.Time.Compare(b.Time) })
	return First(list.changes, maxActions)
}

// addNodeActions adds what we saw done to a node, and what its events and its Node remember.
func (l *changeList) addNodeActions(n *watch.NodeRecord) {
	l.addSeenChanges(n)
	l.add(n.Booted(), "", "%s rebooted", n.Name)
	sawCordon := !n.LastChanged(watch.Cordoned, "").IsZero()
	if n.IsRegistered() && n.Node.Unschedulable && !sawCordon {
		l.add(n.CordonedAt(), n.Node.Cordoner, "%s: it was cordoned", n.Name)
		sawCordon = true
	}
	for _, e := range n.Events {
		switch {
		case e.Reason == "NodeNotSchedulable" && !sawCordon:
			l.add(e.Last, "", "%s: it was cordoned", n.Name)
		case e.Reason == "NodeSchedulable":
			l.add(e.Last, "", "%s: it was uncordoned", n.Name)
		case e.Reason == "Starting" && e.By == "kubelet" && e.Last.Sub(n.Booted()).Abs() > time.Minute:
			l.add(e.Last, "", "%s: its kubelet was started", n.Name)
		case TellsOfRemoval(e):
			l.add(e.Last, e.By, "%s: %s", n.Name, cmp.Or(words.Gist(e.Message), e.Reason))
		}
	}
	for _, t := range n.Transitions {
		if t.To == watch.Absent && !t.Reconstructed {
			l.add(t.At, "", "%s: its Node was deleted", n.Name)
		}
	}
}
