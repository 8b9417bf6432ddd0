package remedies

import (
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/internal/effect"
	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/finding"
	"kubevitals/watch"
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
	o := nodeOffer(v, n, Drain, "Drain "+n.Name, "its pods are evicted, within their disruption budgets",
		"drain", n.Name, "--ignore-daemonsets", drain.EmptyDirFlag(v.Server), "--force")
	o.Patch = nest(true, "spec", "unschedulable")
	return o
}
