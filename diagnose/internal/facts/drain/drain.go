// Package drain tells whether a node is being emptied, and what holds that up.
package drain

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/facts/machine"
	"kubevitals/internal/source"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// An Attempt is a drain, a deletion or an update that needs a node's pods gone.
type Attempt struct {
	// What is its name in a sentence.
	What string
	// Since is zero if nothing tells when it began.
	Since time.Time
	// Sure is false if the only sign is a cordon or a taint, which need not be a drain's.
	Sure bool
	// Says is the last word of whoever drains, if there is any.
	Says string
}

// Of returns the attempt to empty the node, or nil.
func Of(v *facts.View, n *watch.NodeRecord) *Attempt {
	node, taint := n.Node, n.Node.RemovalTaint()
	if !node.Deleting && !node.Unschedulable && taint == nil {
		return nil
	}
	a := &Attempt{What: "drain", Since: n.CordonedAt(), Sure: true}
	for _, e := range n.Events {
		if e.Warning && words.ContainsAny(e.Reason, "Drain", "ScaleDown", "Evict") && e.Reason != "EvictionThresholdMet" &&
			v.Age(e.Last) < facts.Window {
			a.Says, a.Since = e.Reason+": "+e.Message, cmp.Or(a.Since, e.First)
		}
	}
	switch m, ordered := facts.Once(v, removals)[n.Name]; {
	case node.Deletion != nil:
		a.What, a.Since, a.Says = "deletion", node.Deletion.Since, cmp.Or(a.Says, m.Says)
	case ordered:
		a.What, a.Since, a.Says = "deletion", m.Deleted, cmp.Or(m.Says, a.Says)
	case node.Update != nil && node.Update.Draining:
		a.Says = cmp.Or(a.Says, node.Update.Reason)
	case taint != nil && taint.Key != corev1.TaintNodeOutOfService:
		a.Since = cmp.Or(n.TaintedAt(*taint), a.Since)
		a.Sure = a.Says != ""
	case !node.Unschedulable:
		return nil
	default:
		a.Sure = a.Says != "" || node.Condition(string(corev1.NodeDrainInProgress)).Status == "True"
	}
	return a
}

type machinesByNode map[string]source.Machine

func removals(v *facts.View) machinesByNode {
	all := machinesByNode{}
	for _, m := range machine.Ordered(v) {
		if !m.Value.Deleted.IsZero() {
			all[m.Value.Node] = m.Value
		}
	}
	return all
}
