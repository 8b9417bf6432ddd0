package fixes

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
)

// CorrectSelector replaces a label that no node has by the one that was probably meant.
const CorrectSelector = "correct-selector"

func init() {
	register(Remedy{ID: CorrectSelector, Rank: 72, Rights: []Right{patchDaemonSets}, Plan: planDaemonSet(planSpread)})
}

// OfferCorrectSelector corrects the node selector, or else the affinity.
func OfferCorrectSelector(v *facts.View, t *placement.Table, wrong, meant facts.Label) finding.Offer {
	o := daemonSetOffer(t.DaemonSetRecord, nil, CorrectSelector,
		fmt.Sprintf("Have %s select %s in place of %s", t.Ref(), meant, wrong), "")
	fixed := *t.DaemonSet
	if value, plain := t.Selector[wrong.Key]; plain && value == wrong.Value {
		change := map[string]any{wrong.Key: nil}
		change[meant.Key] = meant.Value
		fixed.Selector = maps.Clone(t.Selector)
		delete(fixed.Selector, wrong.Key)
		fixed.Selector[meant.Key] = meant.Value
		o.Assumes = inTemplate(t.Selector, "nodeSelector")
		return spreading(v, editTemplate(v, o, change, "nodeSelector"), t, &fixed)
	}
	fixed.Affinity = t.Affinity.DeepCopy()
	for _, term := range fixed.Affinity.NodeSelectorTerms {
		for i := range term.MatchExpressions {
			r := &term.MatchExpressions[i]
			if at := slices.Index(r.Values, wrong.Value); r.Key != wrong.Key {
				continue
			} else if r.Operator == corev1.NodeSelectorOpIn && at >= 0 {
				r.Key, r.Values[at] = meant.Key, meant.Value
			} else if r.Operator == corev1.NodeSelectorOpExists {
				r.Key = meant.Key
			}
		}
	}
	return spreading(v, editAffinity(v, o, t, fixed.Affinity), t, &fixed)
}
