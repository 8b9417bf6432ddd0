package fixes

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// DisableDaemonSet stops all of a DaemonSet's pods, until it is undone.
const DisableDaemonSet = "disable-daemonset"

func init() {
	register(Remedy{
		ID: DisableDaemonSet, Rank: 120, Rights: []Right{patchDaemonSets}, Plan: planDisable,
		For: func(v *facts.View, object watch.Ref) finding.Offer {
			if t := v.Table(object); t != nil {
				return OfferDisable(v, t.DaemonSetRecord, t.Troubles)
			} else if ds := v.DaemonSet(object); ds != nil {
				return OfferDisable(v, ds, nil)
			}
			return finding.Offer{}
		},
	})
}

// DisabledLabel is selected by a disabled DaemonSet, and on no node.
const DisabledLabel = "kubevitals.io/disabled"

// OfferDisable returns the zero Offer if the remedy does not apply.
func OfferDisable(v *facts.View, d *watch.DaemonSetRecord, troubles []placement.Row) finding.Offer {
	if d.Selector[DisabledLabel] != "" {
		return finding.Offer{}
	}
	return editTemplate(v,
		daemonSetOffer(d, troubles, DisableDaemonSet, "Disable "+d.Ref().String(), "stops all its pods, until undone"),
		"true", "nodeSelector", DisabledLabel)
}

func planDisable(d *Draft) {
	ref := d.Offer.Subject
	ds := d.DaemonSet(ref)
	if ds == nil || ds.InstallsCNI || ds.Namespace == metav1.NamespaceSystem ||
		strings.HasPrefix(ds.Namespace, "openshift-") {
		d.guard("the cluster itself may depend on %s", ref)
	}
	if d.Table(ref) != nil {
		planDaemonSet(func(d *Draft, t *placement.Table) {
			d.effect("deletes all %s at once, and makes no more", words.Count(len(t.Pods), "pod"))
		})(d)
	} else { // we cannot see the nodes
		d.effect("%s", d.Offer.Cost)
		d.Result = func(c Cluster) (bool, string) {
			ds := c.DaemonSet(ref)
			if ds == nil {
				return false, ref.String() + " is gone"
			}
			return ds.Desired == 0 && len(ds.Pods) == 0 && c.Has(watch.Pods), words.Count(len(ds.Pods), "pod") + " left"
		}
	}
	d.Reversal = "yes; that starts its pods again"
}
