package fixes

import (
	"maps"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// Cordon keeps new pods off a node.
const Cordon = "cordon"

func init() {
	register(Fix{
		ID: Cordon, Rank: 10, For: forNode(OfferCordon), Rights: []Right{patchNodes},
		Plan: func(p *Plan) error {
			const cordoned = true
			p.dropCordonReason()
			planSchedulable(p, cordoned)
			if p.Troubled { // The node has a finding above info.
				p.effect("this limits the harm but fixes nothing; the finding's advice is for the cause")
			}
			return nil
		},
	})
}

// OfferCordon returns the zero Offer if the fix does not apply.
func OfferCordon(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if !n.IsRegistered() || n.Node.Unschedulable {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, Cordon, "Cordon "+n.Name, "no new pods land there; running ones stay", "cordon", n.Name)
	o.Patch = setField(true, "spec", "unschedulable")
	return o
}

// CordonChore cordons nodes with a reason, which it keeps in an annotation. On a cordoned node it sets only the reason.
func CordonChore(reason string) Chore {
	return func(v *facts.View, n *watch.NodeRecord) finding.Offer {
		o := nodeOffer(v, n, Cordon, "Cordon "+n.Name+": "+reason, "no new pods land there; running ones stay",
			"cordon", n.Name)
		o.Command += " && " + v.Server.Command("annotate", "node", n.Name, source.CordonReasonAnnotation+"="+reason,
			"--overwrite")
		o.Patch = setField(reason, cordonReasonPath...)
		o.Patch["spec"] = setField(true, "unschedulable")
		return o
	}
}

var cordonReasonPath = []string{"metadata", "annotations", source.CordonReasonAnnotation}

// dropCordonReason has a cordon with no reason, or an uncordon, remove the reason of an earlier cordon.
func (p *Plan) dropCordonReason() {
	hasOldReason := Field(p.Subject.Object, cordonReasonPath) != nil
	hasNewReason := Field(p.OfferPatch, cordonReasonPath) != nil
	if !hasOldReason || hasNewReason {
		return
	}
	p.OfferPatch = maps.Clone(p.OfferPatch)
	maps.Copy(p.OfferPatch, setField(nil, cordonReasonPath...))
	p.Commands = append(p.Commands,
		p.Server.Command("annotate", "node", p.Offer.Subject.Name, source.CordonReasonAnnotation+"-"))
}
