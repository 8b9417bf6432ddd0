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
	register(Remedy{
		ID: Drain, Rank: 30, For: forNode(OfferDrain),
		Helps:  effect.NotReady | effect.Flapping | effect.MemoryPressure | effect.DiskPressure | effect.PIDPressure,
		Rights: append([]Right{patchNodes}, evicting...),
		Plan:   operation(EvictPods),
	})
}

// OfferDrain returns the zero Offer if the remedy does not apply.
func OfferDrain(v *facts.View, n *watch.NodeRecord) finding.Offer {
	cost := "its pods are evicted, within their disruption budgets"
	stuck := n.Node.RuntimeFails()
	if stuck {
		cost = "it cannot finish: its pods stay Terminating while its runtime is down"
	}
	// Without the flags that allow them, kubectl refuses to lose data or pods, and names the flag.
	o := nodeOffer(v, n, Drain, "Drain "+n.Name, cost, "drain", n.Name, "--ignore-daemonsets")
	o.Grounds.Harms = stuck
	o.Patch = nest(true, "spec", "unschedulable")
	return o
}
