package facts

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// This file tells whether a node is being emptied, and what holds that up.

// An DrainAttempt is a drain, a deletion or an update that needs a node's pods gone.
type DrainAttempt struct {
	// What is its name in a sentence.
	What string
	// Since is zero if nothing tells when it began.
	Since time.Time
	// Sure is false if the only sign is a cordon or a taint, which need not be a drain's.
	Sure bool
	// Says is the last word of whoever drains, if there is any.
	Says string
}

// DrainOf returns the attempt to empty the node, or nil.
func DrainOf(v *View, n *watch.NodeRecord) *DrainAttempt {
	node, taint := n.Node, n.Node.RemovalTaint()
	if !node.Deleting && !node.Unschedulable && taint == nil {
		return nil
	}
	a := &DrainAttempt{What: "drain", Since: n.CordonedAt(), Sure: true}
	for _, e := range n.Events {
		if e.Warning && words.ContainsAny(e.Reason, "Drain", "ScaleDown", "Evict") && e.Reason != "EvictionThresholdMet" &&
			v.Age(e.Last) < Window {
			a.Says, a.Since = e.Reason+": "+e.Message, cmp.Or(a.Since, e.First)
		}
	}
	switch m, ordered := Once(v, deletedMachines)[n.Name]; {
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

func deletedMachines(v *View) machinesByNode {
	all := machinesByNode{}
	for _, m := range MachinesInTransit(v) {
		if !m.Value.Deleted.IsZero() {
			all[m.Value.Node] = m.Value
		}
	}
	return all
}
