package fixes

import (
	"maps"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
)

// EnableDaemonSet reverses disable-daemonset, with no need of its journal.
const EnableDaemonSet = "enable-daemonset"

func init() {
	register(Remedy{
		ID: EnableDaemonSet, Rank: 121, For: forTable(OfferEnable), Deliberate: true, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(planSpread),
	})
}

// OfferEnable returns the zero Offer if the remedy does not apply.
func OfferEnable(v *facts.View, t *placement.Table) finding.Offer {
	if t.Selector[DisabledLabel] == "" {
		return finding.Offer{}
	}
	fixed := *t.DaemonSet
	fixed.Selector = maps.Clone(t.Selector)
	delete(fixed.Selector, DisabledLabel)
	o := daemonSetOffer(t.DaemonSetRecord, nil, EnableDaemonSet, "Enable "+t.Ref().String()+" again", "")
	return spreading(v, editTemplate(v, o, nil, "nodeSelector", DisabledLabel), t, &fixed)
}
