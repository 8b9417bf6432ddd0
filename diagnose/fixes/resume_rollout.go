package fixes

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// ResumeRollout ends a pause.
const ResumeRollout = "resume-rollout"

func init() {
	register(Remedy{
		ID: ResumeRollout, Rank: 103, For: forTable(OfferResume), Deliberate: true, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			d.effect("%s, with %s", d.Offer.Cost, words.List(t.Images, 3))
			works := func(p *watch.Pod) bool { return !t.Outdated(p) && workload.Works(p, d.Now) }
			if NewPodsFail(d.Snapshot, t) {
				d.guard("pods of the template that it would roll out have failed")
			} else if !slices.ContainsFunc(t.Pods, works) && outdated(t) > 0 {
				d.guard("no pod of the template that it would roll out is known to work")
			}
			d.Reversal, d.Result = "pauses it again; replaced pods stay", rolledOut(t, d.Offer, d.Now, "")
		}),
	})
}

// OfferResume is only for a pause of ours: a DaemonSet that updates OnDelete by design must stay so.
func OfferResume(v *facts.View, t *placement.Table) finding.Offer {
	if !t.Paused {
		return finding.Offer{}
	}
	o := daemonSetOffer(t.DaemonSetRecord, nil, ResumeRollout, "Resume the rollout of "+t.Ref().String(),
		resumed(t).Restarts(outdated(t)))
	return editDaemonSet(v, o, strategy(appsv1.RollingUpdateDaemonSetStrategyType, nil))
}

// NewPodsFail reports whether pods of the present template fail, or did until they were replaced.
func NewPodsFail(s *watch.Snapshot, t *placement.Table) bool {
	if history := workload.RolloutOf(s, t.DaemonSetRecord); len(history) > 0 && history[0].Fails() {
		return true
	}
	return slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool { return !t.Outdated(p) && workload.Fails(p, s.Now) })
}
