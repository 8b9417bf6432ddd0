package fixes

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// Uncordon lets pods onto a node again.
const Uncordon = "uncordon"

func init() {
	register(Remedy{
		ID: Uncordon, Rank: 20, For: forNode(OfferUncordon), Deliberate: true, Rights: []Right{patchNodes},
		Plan: func(d *Draft) { planSchedulable(d, false) },
	})
}

// OfferUncordon returns the zero Offer if the remedy does not apply.
func OfferUncordon(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if !n.Node.Unschedulable {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, Uncordon, "Uncordon "+n.Name, "new pods may land there again", "uncordon", n.Name)
	o.Patch = nest(nil, "spec", "unschedulable")
	return o
}
