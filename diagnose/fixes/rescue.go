package fixes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// How long a successor may take to start: to pull its image, and to get a volume that another node never gave up.
const (
	startSlack  = 2 * time.Minute
	attachSlack = 7 * time.Minute
)

// ForSilent lists the fixes for a silent node, those that get its workloads running first.
// Only a machine that may be off is fenced or deleted: on one that is up, the containers still run.
func ForSilent(v *facts.View, n *watch.NodeRecord, mayBeOff bool) []finding.Offer {
	cordon := OfferCordon(v, n)
	// With most nodes silent, the fault is probably not theirs, and the pods have nowhere to go.
	ready, all := v.ReadyNodes()
	partition := ready*2 < all || all-ready > maxRescued
	var move finding.Offer
	if !partition {
		move = offerReschedule(v, n)
	}
	if !mayBeOff {
		return []finding.Offer{move, cordon}
	}
	fence, remove := OfferOutOfService(v, n), OfferDeleteNode(v, n)
	if !partition && !facts.MachineUp(v, n) && slices.ContainsFunc(n.Pods, waitsForFence) && silent(n) {
		force := offerForceDelete(v, n)
		switch {
		case len(podsOf(n, func(p *watch.Pod) bool { return waitsForFence(p) && returnsToDeadNode(p) })) > 0:
			return []finding.Offer{remove, fence, force, move, cordon}
		case len(podsOf(n, func(p *watch.Pod) bool { return waitsForFence(p) && outlastsFence(p) })) > 0:
			return []finding.Offer{force, fence, move, cordon, remove}
		}
		return []finding.Offer{fence, force, move, cordon, remove}
	}
	return []finding.Offer{move, cordon, fence, remove}
}

// maxRescued is more nodes than anyone mends one by one.
const maxRescued = 100

func silent(n *watch.NodeRecord) bool { return n.Readiness() == watch.Unknown }

func waitsForFence(p *watch.Pod) bool {
	return p.Drainable() && !p.Ended() && p.OwnerKind != "" && workload.Stateful(p)
}

// returnsToDeadNode reports whether the scheduler may put the pod's successor on the same silent node.
// Only deleting the Node keeps it from that.
func returnsToDeadNode(p *watch.Pod) bool {
	return p.Demands().Tolerates(corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
}

// podsOf names those of the node's pods that a drain would take, and that pass the test.
func podsOf(n *watch.NodeRecord, test func(*watch.Pod) bool) (names []string) {
	for _, p := range workload.On(cmp.Or(n, &watch.NodeRecord{})) {
		if test(p) {
			names = append(names, p.Ref().String())
		}
	}
	return names
}

// deletions is kubectl's way to delete the pods, a command for each namespace.
func deletions(v *facts.View, pods []*watch.Pod, flags ...string) string {
	byNamespace := map[string][]string{}
	for _, p := range facts.SortedPods(pods) {
		byNamespace[p.Namespace] = append(byNamespace[p.Namespace], p.Name)
	}
	var commands []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		commands = append(commands,
			v.Server.Command(slices.Concat([]string{"delete", "pod", "-n", namespace}, byNamespace[namespace], flags)...))
	}
	return strings.Join(commands, " && ")
}

// rescue words what a fix brings back, and promises that those workloads are ready again.
func (d *Draft) rescue(helped func(*watch.Pod) bool) {
	losses := slices.DeleteFunc(workload.LossesOn(d.Snapshot, d.Offer.Subject.Name), func(l workload.Loss) bool {
		return !slices.ContainsFunc(l.Pods, helped) || l.Workload.Kind == watch.KindPod
	})
	var names []string
	for _, l := range losses {
		names = append(names, fmt.Sprintf("%s (%s)", workload.Name(l.Workload), l.Standing()))
	}
	if len(names) > 0 {
		d.effect("new pods start on other nodes for %s", words.List(names, 4))
	}
	goal := workload.Recovery(losses)
	d.Slack = words.Either(slices.ContainsFunc(losses, workload.Loss.Stateful), attachSlack, startSlack)
	d.Result = func(c Cluster) (bool, string) { return goal.Reached(c.Snapshot) }
}

// guardPods is the one guard of every fix that gives a node's pods up for dead, so that none is easier than another.
func (d *Draft) guardPods() {
	n := d.Node(d.Offer.Subject.Name)
	if n == nil || n.Node == nil || MachineGone(d.Snapshot, n) {
		return
	}
	pods := workload.On(n)
	const sure = "you must be sure that the machine is powered off: "
	switch {
	case !workload.SeesAll(d.Snapshot):
		d.guard(sure + "we cannot see which pods it runs")
	case n.Node.Attached > 0 || slices.ContainsFunc(pods, workload.Stateful):
		d.guard(sure + "if it runs, its StatefulSet pods run twice and its volumes get two writers")
	case slices.ContainsFunc(pods, func(p *watch.Pod) bool { return p.OwnerKind == "" }):
		d.guard(sure + "its pods with no controller will be lost permanently")
	}
}

// MachineGone reports whether the node's pods are known not to run, so that no fix can harm them.
func MachineGone(s *watch.Snapshot, n *watch.NodeRecord) bool {
	return n.Node != nil && facts.MachineGone(&facts.View{Snapshot: s}, n)
}
