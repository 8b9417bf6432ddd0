package fixes

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

// Drain cordons a node and evicts its pods.
const Drain = "drain"

func init() {
	register(Fix{
		ID: Drain, Rank: 30, For: forNode(OfferDrain),
		Helps:  effect.NotReady | effect.Flapping | effect.MemoryPressure | effect.DiskPressure | effect.PIDPressure,
		Rights: []Right{patchNodes, evictPods, {"patch", "apps", "deployments"}}, NeedsAllPods: always,
		Plan: func(p *Plan) error {
			if !TypedNode(p.Subject.Object).Spec.Unschedulable {
				p.dropCordonReason()
			}
			p.write(DrainNode{Node: p.Subject, ScalesUp: p.Offer.ScalesUp}) // The offer's patch is the cordon.
			return nil
		},
	})
}

// OfferDrain offers to drain the node. It returns the zero Offer if the node is not registered.
func OfferDrain(v *facts.View, n *watch.NodeRecord) finding.Offer {
	cost := "its pods are evicted, within their disruption budgets"
	stuck := n.Node.RuntimeFails()
	if stuck {
		cost = "it cannot finish: its pods stay Terminating while its runtime is down"
	}
	// The last three arguments are kubectl's. They leave out --force and --delete-emptydir-data, so that kubectl refuses
	// to lose pods or data, and names the flag that would allow it.
	o := nodeOffer(v, n, Drain, "Drain "+n.Name, cost, "drain", n.Name, "--ignore-daemonsets")
	o.Harms = stuck // A harmful offer is listed after the others.
	o.Patch = setField(true, "spec", "unschedulable")
	return o
}
