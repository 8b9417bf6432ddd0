package fixes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// RemoveTaint lifts a taint that is no longer needed.
const RemoveTaint = "remove-taint"

func init() {
	register(Remedy{
		ID: RemoveTaint, Rank: 22, Rights: []Right{patchNodes}, Plan: planRemoveTaint,
		// The mark of a machine that was off must go once it is back, before any finding says so.
		For: forNode(func(v *facts.View, n *watch.NodeRecord) finding.Offer {
			for _, taint := range n.Node.Taints {
				if taint.Key == corev1.TaintNodeOutOfService && n.Readiness() == watch.Ready {
					return OfferRemoveTaint(v, n, taint)
				}
			}
			return finding.Offer{}
		}),
	})
}

// OfferRemoveTaint lifts that one alone.
func OfferRemoveTaint(v *facts.View, n *watch.NodeRecord, taint corev1.Taint) finding.Offer {
	o := nodeOffer(v, n, RemoveTaint, fmt.Sprintf("Remove the taint %s from %s", taint.Key, n.Name),
		"pods may land there again", "taint", "node", n.Name, taint.Key+":"+string(taint.Effect)+"-")
	o.Grounds.Taint = &taint
	return o
}

func planRemoveTaint(d *Draft) {
	name, taint := d.Offer.Subject.Name, *d.Offer.Grounds.Taint
	d.Operation, d.Reversal = LiftTaint, "puts the taint back"
	d.effect("%s", d.Offer.Cost)
	if facts.IsStartupTaint(taint) {
		d.guard("whatever %s waits for has not reported, so pods that land there may fail", taint.Key)
	}
	if taint.Effect == corev1.TaintEffectNoExecute {
		d.Reversal += ", which evicts the pods that have landed there"
	}
	d.Result = func(c Cluster) (bool, string) {
		n := c.Node(name)
		if n == nil || n.Node == nil {
			return false, name + " is gone"
		}
		has := slices.ContainsFunc(n.Node.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		return !has, name + words.Either(has, " still has", " no longer has") + " the taint " + taint.Key
	}
}
