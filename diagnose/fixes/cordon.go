package fixes

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// Cordon keeps new pods off a node.
const Cordon = "cordon"

func init() {
	register(Remedy{
		ID: Cordon, Rank: 10, For: forNode(OfferCordon), Rights: []Right{patchNodes},
		Plan: func(d *Draft) {
			planSchedulable(d, true)
			if d.Troubled {
				d.effect("this limits the harm but fixes nothing; the finding's advice is for the cause")
			}
		},
	})
}

// OfferCordon returns the zero Offer if the remedy does not apply.
func OfferCordon(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if n.Node == nil || n.Node.Unschedulable {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, Cordon, "Cordon "+n.Name, "no new pods land there; running ones stay", "cordon", n.Name)
	o.Patch = nest(true, "spec", "unschedulable")
	return o
}
