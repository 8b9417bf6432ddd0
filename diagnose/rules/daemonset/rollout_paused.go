package daemonset

import (
	"cmp"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func init() {
	rule.Register(rule.Rule{
		Name:     "rollout-paused",
		Object:   watch.KindDaemonSet,
		Holds:    "pause-rollout has left a DaemonSet on OnDelete; info at first",
		Do:       "Resume it, or roll back. Until then, no change of its template reaches its pods.",
		Patience: rule.Patience{"a warning": pausePatience},
		Needs:    rule.NeedsPlacement,
		Judge:    rule.EachDaemonSet(rolloutPaused),
	})
}

const pausePatience = 24 * time.Hour

func rolloutPaused(v *facts.View, t *placement.Table) *rule.Candidate {
	if !t.Paused {
		return nil
	}
	since := cmp.Or(t.PausedAt, v.Now)
	f := rule.Found(finding.Info, finding.Certain, since, "its rollout is paused at %d of %d", t.Updated, t.Desired)
	f.AddEvidence(since, "it was switched to OnDelete, and given the annotation %s", source.PausedAnnotation)
	if v.Age(since) > pausePatience {
		f.Severity = finding.Warning
		f.Summary += ", and has been for " + v.Ago(since)
	}
	if fixes.NewPodsFail(v.Snapshot, t) {
		f.Offer(fixes.OfferRollback(v, t))
	}
	if t.Updated == 0 {
		f.Offer(fixes.OfferCanary(v, t, nil /* template */, nil /* nodes */))
	}
	f.Offer(fixes.OfferResume(v, t))
	return f
}
