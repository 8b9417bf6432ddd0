package fixes

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/shell"
	"kubevitals/watch/words"
)

// RaisePriority lets a DaemonSet's pods displace others.
const RaisePriority = "raise-priority"

// criticalClass is the priority class that every cluster has for what its nodes need.
const criticalClass = "system-node-critical"

func init() {
	register(Fix{ID: RaisePriority, Rank: 76, Rights: []Right{patchDaemonSets}, Plan: planDaemonSet(planRaisePriority)})
}

// OfferRaisePriority returns the zero Offer if the DaemonSet has a priority class already, or cannot use criticalClass.
// The offer takes its pods and its harm from makeRoom, since the scheduler would preempt much the same pods.
func OfferRaisePriority(v *facts.View, t *placement.Table, rows []placement.Row, makeRoom finding.Offer) finding.Offer {
	// Daemon pods go through the scheduler from 1.12, and the class was for kube-system alone until 1.17.
	namespaceMayUseClass := shell.AtLeast(v, 17) || t.Namespace == metav1.NamespaceSystem
	if t.PriorityClass != "" || !shell.AtLeast(v, 12) || !namespaceMayUseClass {
		return finding.Offer{}
	}
	title := "Give " + t.Ref().String() + " the class " + criticalClass
	cost := "its pods displace others; " + t.DescribeRestarts(t.Running())
	o := placementOffer(t, rows, RaisePriority, title, cost)
	o = editTemplate(v, o, criticalClass, "priorityClassName")
	o.Pods = makeRoom.Pods
	o.Harms = makeRoom.Harms
	// The patch itself is always accepted, even where a quota then refuses every pod, as on GKE. So the printed
	// command first tries such a pod as a dry run, which kubectl can do from 1.18.
	if shell.AtLeast(v, 18) {
		o.Command = v.Server.Command("run", "priority-trial", "-n", t.Namespace, "--image=none", "--dry-run=server",
			"--overrides", `{"spec":{"priorityClassName":"`+criticalClass+`"}}`) + " && " + o.Command
	}
	return o
}

func planRaisePriority(p *Plan, t *placement.Table) error {
	p.effect("%s", t.DescribeRestarts(t.Running()))
	p.effect("on %s, and on any that is full later, the scheduler deletes other pods to make room, "+
		"even against their disruption budgets", p.nodesPhrase())
	p.Displaces = p.Offer.Pods
	if !SeesAllPodsNow(p.Snapshot) {
		p.guard("we cannot see all the pods that it may displace")
	}

	// A quota can forbid the class, as on GKE, and the rollout would then replace each pod with none.
	err := p.Live.DryRunPod(t.Namespace, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "priority-trial-"},
		Spec: corev1.PodSpec{
			PriorityClassName: criticalClass, Containers: []corev1.Container{{Name: "trial", Image: "none"}},
		},
	})
	if err == nil {
		return nil
	}
	if words.ContainsAny(err.Error(), "PriorityClass", "priorityClass") {
		return fmt.Errorf("namespace %s may not use the class %s: %w", t.Namespace, criticalClass, err)
	}
	// The dry run failed for some other reason, so we do not know whether the class is allowed.
	if t.Namespace != metav1.NamespaceSystem {
		p.guard("we could not try a pod of that class as a dry run; if a quota forbids it, no new pod will start")
	}
	return nil
}
