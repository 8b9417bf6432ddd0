package fixes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/shell"
)

// RaisePriority lets a DaemonSet's pods displace others.
const RaisePriority = "raise-priority"

// CriticalClass is the priority class that every cluster has for what its nodes need.
const CriticalClass = "system-node-critical"

func init() {
	register(Remedy{
		ID: RaisePriority, Rank: 76, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			d.effect("%s", t.Restarts(t.Running()))
			d.effect("on %s, and on any that is full later, the scheduler deletes other pods to make room, "+
				"even against their disruption budgets", d.nodes())
			d.Operation = TryPriority
			d.Displaces = d.Offer.Grounds.Pods
		}),
	})
}

// OfferRaisePriority returns the zero Offer where the system's classes cannot be had.
// The scheduler would displace much the same pods as the offer to make room takes.
func OfferRaisePriority(v *facts.View, t *placement.Table, rows []placement.Row, makeRoom finding.Offer) finding.Offer {
	// Daemon pods go through the scheduler from 1.12, and the class was for kube-system alone until 1.17.
	if t.PriorityClass != "" || !shell.AtLeast(v, 12) || !shell.AtLeast(v, 17) && t.Namespace != metav1.NamespaceSystem {
		return finding.Offer{}
	}
	o := editTemplate(v, placementOffer(t, rows, RaisePriority, "Give "+t.Ref().String()+" the class "+CriticalClass,
		"its pods displace others; "+t.Restarts(t.Running())), CriticalClass, "priorityClassName")
	grounds, evicted := &o.Grounds, &makeRoom.Grounds
	grounds.Pods = evicted.Pods
	grounds.Harms = evicted.Harms
	// The patch itself is always accepted, even where a quota then refuses every pod, as on GKE.
	if shell.AtLeast(v, 18) {
		o.Command = v.Server.Command("run", "priority-trial", "-n", t.Namespace, "--image=none", "--dry-run=server",
			"--overrides", `{"spec":{"priorityClassName":"`+CriticalClass+`"}}`) + " && " + o.Command
	}
	return o
}
