package fixes

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// Uncordon lets pods onto a node again.
const Uncordon = "uncordon"

func init() {
	register(Fix{
		ID: Uncordon, Rank: 20, For: forNode(OfferUncordon), StandsWithoutTrouble: true, Rights: []Right{patchNodes},
		Plan: func(p *Plan) error {
			const cordoned = false
			p.dropCordonReason()
			planSchedulable(p, cordoned)
			return nil
		},
	})
}

// OfferUncordon returns the zero Offer if the fix does not apply.
func OfferUncordon(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if !n.Node.Unschedulable {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, Uncordon, "Uncordon "+n.Name, "new pods may land there again", "uncordon", n.Name)
	o.Patch = setField(nil, "spec", "unschedulable") // In a merge patch, nil removes the field.
	return o
}
