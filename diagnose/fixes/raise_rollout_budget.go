package fixes

import (
	"fmt"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// RaiseRolloutBudget lets a rollout pass the nodes that have used up its budget.
const RaiseRolloutBudget = "raise-rollout-budget"

func init() {
	register(Remedy{
		ID: RaiseRolloutBudget, Rank: 107, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			d.effect("%s, and %s left to replace", d.Offer.Cost,
				words.Count(outdated(t), "pod")+words.Agree(outdated(t), " is", " are"))
			d.effect("once those nodes are back or gone, it replaces that many more at a time: undo this afterwards")
			d.Reversal, d.Result = "puts the limit back; replaced pods stay", rolledOut(t, d.Offer, d.Now, "")
		}),
	})
}

// OfferRaiseBudget allows one pod more than are unavailable.
func OfferRaiseBudget(v *facts.View, t *placement.Table, unavailable int) finding.Offer {
	limit := "maxSurge" // only one of the two may be above zero
	if surge := strings.TrimSuffix(t.MaxSurge, "%"); surge == "" || surge == "0" {
		limit = "maxUnavailable"
	}
	o := daemonSetOffer(t.DaemonSetRecord, nil, RaiseRolloutBudget,
		fmt.Sprintf("Raise %s of %s to %d", limit, t.Ref(), unavailable+1),
		fmt.Sprintf("the rollout passes %s, one working pod at a time", words.Count(unavailable, "unavailable node")))
	return editDaemonSet(v, o, nest(unavailable+1, "spec", "updateStrategy", "rollingUpdate", limit))
}
