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
		Name: "rollout-paused", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "pause-rollout has left a DaemonSet on OnDelete; info for the first day",
		Do:    "Resume it, or roll back. Until then, no change of its template reaches its pods.",
		Judge: rule.EachDaemonSet(rolloutPaused),
	})
}

func rolloutPaused(v *facts.View, t *placement.Table) *rule.Candidate {
	if !t.Paused {
		return nil
	}
	since := cmp.Or(t.PausedAt, v.Now)
	f := rule.Found(finding.Info, finding.Certain, since, "its rollout is paused at %d of %d", t.Updated, t.Desired).
		Saw(since, "it was switched to OnDelete, and given the annotation %s", source.PausedAnnotation)
	if v.Age(since) > 24*time.Hour {
		f.Severity, f.Summary = finding.Warning, f.Summary+", and has been for "+v.Ago(since)
	}
	if fixes.NewPodsFail(v.Snapshot, t) {
		f.Offer(fixes.OfferRollback(v, t))
	}
	return f.Offer(fixes.OfferResume(v, t))
}
