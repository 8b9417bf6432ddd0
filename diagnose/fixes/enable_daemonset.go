package fixes

import (
	"maps"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
)

// EnableDaemonSet reverses disable-daemonset, with no need of the undo log.
const EnableDaemonSet = "enable-daemonset"

func init() {
	register(Fix{
		ID: EnableDaemonSet, Rank: 121, For: forTable(OfferEnable), Deliberate: true, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(planGainedNodes),
	})
}

// OfferEnable returns the zero Offer if the fix does not apply.
func OfferEnable(v *facts.View, t *placement.Table) finding.Offer {
	if t.Selector[DisabledLabel] == "" {
		return finding.Offer{}
	}
	edited := *t.DaemonSet
	edited.Selector = maps.Clone(t.Selector)
	delete(edited.Selector, DisabledLabel)
	o := daemonSetOffer(t.DaemonSetRecord, nil, EnableDaemonSet, "Enable "+t.Ref().String()+" again", "")
	return withGainedNodes(v, editTemplate(v, o, nil, "nodeSelector", DisabledLabel), t, &edited)
}
