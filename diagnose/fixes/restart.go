package fixes

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/shell"
)

// Restart replaces a DaemonSet's pods at the pace of a rollout.
const Restart = "restart"

func init() {
	register(Remedy{
		ID: Restart, Rank: 106, For: forTable(offerRestart), Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			d.effect("%s, with the same images and settings", d.Offer.Cost)
			d.effect("pause-rollout stops it on the way")
			if outdated(t) > 0 && NewPodsFail(d.Snapshot, t) {
				d.guard("it would replace working pods with a template whose pods have failed")
			}
			d.Reversal, d.Final = "no: that would only restart them again", true
			d.Result = rolledOut(t, d.Offer, d.Now, "")
		}),
	})
}

func offerRestart(v *facts.View, t *placement.Table) finding.Offer {
	if t.OnDelete || len(t.Pods) == 0 {
		return finding.Offer{}
	}
	o := editDaemonSet(v,
		daemonSetOffer(t.DaemonSetRecord, nil, Restart, "Restart the pods of "+t.Ref().String(), t.Restarts(t.Targets)),
		nest(v.Now.Format(time.RFC3339), "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"))
	if shell.AtLeast(v, 15) {
		o.Command = shell.Rollout(v, "restart", t)
	}
	return o
}
