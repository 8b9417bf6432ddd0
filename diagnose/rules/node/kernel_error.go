package node

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

func init() {
	rule.Register(rule.Rule{
		Name: "kernel-error", Object: watch.KindNode,
		Holds: "a node's kernel logs a fault of a disk, a filesystem, the hardware or its own, or that tasks hang; " +
			"in a saved log, also that memory ran out",
		Do:       "Follow the advice that the finding gives. For most, drain the node, then repair or replace the machine.",
		Settle:   "the kernel logged it just before the outage, and not on the nodes that stayed healthy",
		Many:     "the kernels of %d nodes log the same fault",
		Standing: true,
		Judge: rule.EachName(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
			if n.Log == nil || n.Node != nil && slices.ContainsFunc(n.Node.Conditions, faulty) {
				return nil // a detector has read the same lines, and node-problem tells of it
			}
			return knownError(v, n, func(row *catalog.Row) bool {
				return row.Part.InKernel() && (n.Node == nil || row.Part != catalog.Memory) // which is node-starved's
			})
		}),
	})
}
