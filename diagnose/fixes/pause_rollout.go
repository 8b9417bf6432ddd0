package fixes

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// PauseRollout keeps a DaemonSet's controller from replacing any more pods.
const PauseRollout = "pause-rollout"

func init() {
	register(Remedy{
		ID: PauseRollout, Rank: 102, For: forTable(OfferPause), Deliberate: true, Rights: []Right{patchDaemonSets},
		Plan: func(d *Draft) {
			ref := d.Offer.Subject
			d.effect("switches its update strategy to OnDelete: %s", d.Offer.Cost)
			d.effect("a pod that is deleted meanwhile, or made for a new node, still gets the new template")
			d.Reversal = "yes; the rollout then goes on, as with resume-rollout"
			d.Result = func(c Cluster) (bool, string) {
				ds := c.DaemonSet(ref)
				if ds == nil {
					return false, ref.String() + " is gone"
				}
				return ds.Paused && !ds.Unseen, fmt.Sprintf("its rollout is paused at %d of %d", ds.Updated, ds.Desired)
			}
		},
	})
}

// OfferPause returns the zero Offer unless a rolling update has pods left to replace.
func OfferPause(v *facts.View, t *placement.Table) finding.Offer {
	old := outdated(t)
	if t.OnDelete || old == 0 {
		return finding.Offer{}
	}
	o := daemonSetOffer(t.DaemonSetRecord, nil, PauseRollout, "Pause the rollout of "+t.Ref().String(),
		"keeps the "+words.Count(old, "pod")+" that it has not replaced yet")
	return editDaemonSet(v, o, strategy(appsv1.OnDeleteDaemonSetStrategyType, v.Now.Format(time.RFC3339)))
}

// strategy leaves the rolling update's settings where they are, for when it resumes.
func strategy(kind appsv1.DaemonSetUpdateStrategyType, paused any) map[string]any {
	patch := nest(kind, "spec", "updateStrategy", "type")
	patch["metadata"] = nest(paused, "annotations", source.PausedAnnotation)
	return patch
}

func outdated(t *placement.Table) (count int) {
	for _, p := range t.Pods {
		count += words.Bit(t.Outdated(p) && !p.Deleting)
	}
	return count
}
