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
	register(Fix{
		ID: ResumeRollout, Rank: 103, For: forTable(OfferResume), StandsWithoutTrouble: true,
		Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(p *Plan, t *placement.Table) error {
			p.effect("%s, with %s", p.Offer.Cost, words.List(t.Images, 3))
			works := func(pod *watch.Pod) bool { return !t.Outdated(pod) && workload.PodWorks(pod, p.Now) }
			// A guard makes the user type the DaemonSet's name to confirm.
			if NewPodsFail(p.Snapshot, t) {
				p.guard("pods of the template that it would roll out have failed")
			} else if t.Paused && slices.ContainsFunc(facts.TrialOf(p.View, t).Canaries, isTroubled) {
				p.guard("a node that has the template which it would roll out is in trouble")
			} else if !slices.ContainsFunc(t.Pods, works) && countOutdated(t) > 0 {
				p.guard("no pod of the template that it would roll out is known to work")
			}
			p.Reversal = "pauses it again; replaced pods stay"
			p.Result = p.rolledOut(t, rolloutGoal{})
			return nil
		}),
	})
}

// OfferResume ends only a pause of ours: a DaemonSet that updates OnDelete by design must stay so.
func OfferResume(v *facts.View, t *placement.Table) finding.Offer {
	if !t.Paused {
		return finding.Offer{}
	}
	var troubledRows []placement.Row // The offer is about no node in particular.
	o := daemonSetOffer(t.DaemonSetRecord, troubledRows, ResumeRollout, "Resume the rollout of "+t.Ref().String(),
		withoutPause(t).DescribeRestarts(countOutdated(t)))
	// The nil removes the annotation that marks our pause.
	return editDaemonSet(v, o, strategyPatch(appsv1.RollingUpdateDaemonSetStrategyType, nil))
}

// NewPodsFail reports whether pods of the present template fail, or did until they were replaced.
func NewPodsFail(s *watch.Snapshot, t *placement.Table) bool {
	// The first revision in the history is the current one.
	if history := workload.RolloutOf(s, t.DaemonSetRecord); len(history) > 0 && history[0].Fails() {
		return true
	}
	return slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool { return !t.Outdated(p) && workload.PodFails(p, s.Now) })
}
