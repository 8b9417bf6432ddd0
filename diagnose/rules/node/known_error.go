package node

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

func init() {
	rule.Register(rule.Rule{
		Name: "known-error", Object: watch.KindNode,
		Holds: "the log of a node's kubelet, runtime or etcd has an error whose meaning we know; " +
			"gives the deepest one, and how long it lasted",
		Do:          "Follow the advice that the finding gives for that error.",
		Traits:      rule.General,
		ConfirmedIf: "the node recovers once that error stops",
		Many:        "%d nodes log the same error",
		Judge: rule.EachName(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
			return deepestKnownError(v, n, catalog.InLog)
		}),
	})
}
