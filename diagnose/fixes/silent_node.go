package fixes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// These say how long the replacement of a pod may take to start: to pull its image, and to get a volume that another
// node never gave up.
const (
	startSlack  = 2 * time.Minute
	attachSlack = 7 * time.Minute
)

// OffersForSilentNode lists the fixes for a silent node, those that get its workloads running first. To fence a node is
// to declare its pods stopped, by the out-of-service taint or by deleting them by force. mayBeOff is false for a
// finding that shows the machine to be up. Its containers then still run, so neither fencing nor deleting the Node is
// offered.
func OffersForSilentNode(v *facts.View, n *watch.NodeRecord, mayBeOff bool) []finding.Offer {
	if v.Covers().Remembered { // Nothing can be done about the past.
		return nil
	}
	cordon := OfferCordon(v, n)
	// With most nodes silent, the fault is probably not theirs, and the pods have nowhere to go.
	ready := v.ReadyCount()
	all := v.NodeCount()
	partition := ready*2 < all || all-ready > maxDownWithoutPartition
	var reschedule finding.Offer
	if !partition {
		reschedule = offerReschedule(v, n)
	}
	if !mayBeOff {
		return []finding.Offer{reschedule, cordon}
	}
	outOfService := OfferOutOfService(v, n)
	deleteNode := OfferDeleteNode(v, n)
	// Fencing comes first only if a stateful pod needs it, and no probe or partition suggests that the machine still runs.
	// Otherwise the taint is still offered, after the milder fixes, and its plan has guards of its own.
	seemsOff := !partition && !facts.MachineUp(v, n) && isSilent(n)
	if !seemsOff || !slices.ContainsFunc(n.Pods, needsFencing) {
		return []finding.Offer{reschedule, cordon, outOfService, deleteNode}
	}
	forceDelete := offerForceDelete(v, n)
	fenced := facts.Filter(workload.DrainablePods(n), needsFencing)
	switch {
	// The fix that would really free the stateful pods comes first.
	case slices.ContainsFunc(fenced, returnsToDeadNode):
		return []finding.Offer{deleteNode, outOfService, forceDelete, reschedule, cordon}
	case slices.ContainsFunc(fenced, toleratesOutOfService):
		return []finding.Offer{forceDelete, outOfService, reschedule, cordon, deleteNode}
	}
	return []finding.Offer{outOfService, forceDelete, reschedule, cordon, deleteNode}
}

// maxDownWithoutPartition is the most nodes that may be down before we assume a partition. Nobody mends more one by
// one.
const maxDownWithoutPartition = 100

func isSilent(n *watch.NodeRecord) bool { return n.Readiness() == watch.Unknown }

// needsFencing reports whether the pod's successor cannot start until the old pod is known to have stopped.
func needsFencing(p *watch.Pod) bool {
	return p.Drainable() && !p.Ended() && p.OwnerKind != "" && workload.Stateful(p)
}

// returnsToDeadNode reports whether the scheduler may put the pod's successor on the same silent node.
// Only deleting the Node prevents that.
func returnsToDeadNode(p *watch.Pod) bool {
	unreachable := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}
	return p.SchedulingConstraints().Tolerates(unreachable)
}

// podNames names those of the node's pods that a drain would take, and that pass the test.
func podNames(n *watch.NodeRecord, test func(*watch.Pod) bool) []string {
	if n == nil {
		return nil
	}
	var names []string
	for _, p := range workload.DrainablePods(n) {
		if test(p) {
			names = append(names, p.Ref().String())
		}
	}
	return names
}

// deleteCommands is kubectl's way to delete the pods, a command for each namespace.
func deleteCommands(v *facts.View, pods []*watch.Pod, flags ...string) string {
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

// checkPodsNodeUnchanged returns a check, for the deletion of a pod, that its node, the subject, is as in the preview.
func (p *Plan) checkPodsNodeUnchanged() (Check, error) {
	unchanged, err := p.checkNodeUnchanged()
	if err != nil {
		return nil, err
	}
	ref := p.Offer.Subject
	uid := string(p.Subject.GetUID())
	return func(live Live, _ *unstructured.Unstructured) error {
		node, err := live.Get(ref)
		if err == nil {
			err = CheckUID(ref, uid, node)
		}
		if err == nil {
			err = unchanged(live, node)
		}
		if err != nil {
			return fmt.Errorf("was not deleted: its node %w", err)
		}
		return nil
	}, nil
}

// expectRecovery names the workloads whose pods the fix frees from the subject, and waits until they are ready again.
func (p *Plan) expectRecovery(frees func(*watch.Pod) bool) {
	losses := facts.Filter(workload.LossesOn(p.Snapshot, p.Offer.Subject.Name), func(l workload.Loss) bool {
		return slices.ContainsFunc(l.Pods, frees) && l.Workload.Kind != watch.KindPod
	})
	var names []string
	for _, l := range losses {
		names = append(names, fmt.Sprintf("%s (%s)", workload.KindAndName(l.Workload), l.Availability()))
	}
	if len(names) > 0 {
		p.effect("new pods start on other nodes for %s", words.List(names, 4))
	}
	p.Slack = startSlack
	if slices.ContainsFunc(losses, workload.Loss.Stateful) {
		p.Slack = attachSlack
	}
	goal := workload.GoalAfterLosses(losses)
	p.Recovery = func(v *facts.View) (bool, string) { return goal.Reached(v.Snapshot) }
}

// guardAgainstRunningPods is shared by every fix that gives a node's pods up for dead, so that none of those fixes is
// easier to confirm than another.
func (p *Plan) guardAgainstRunningPods() {
	n := p.Node(p.Offer.Subject.Name)
	if !n.IsRegistered() || MachineGone(p.Snapshot, n) {
		return
	}
	pods := workload.DrainablePods(n)
	const sure = "you must be sure that the machine is powered off: "
	switch {
	case !workload.SeesAllPods(p.Snapshot):
		p.guard(sure + "we cannot see which pods it runs")
	case n.Node.AttachedVolumes > 0 || slices.ContainsFunc(pods, workload.Stateful):
		p.guard(sure + "if it runs, its StatefulSet pods run twice and its volumes get two writers")
	case slices.ContainsFunc(pods, func(pod *watch.Pod) bool { return !hasController(pod) }):
		p.guard(sure + "its pods with no controller will be lost permanently")
	}
}

// MachineGone reports whether the node's pods are known not to run, so that no fix can harm them.
func MachineGone(s *watch.Snapshot, n *watch.NodeRecord) bool {
	return n.IsRegistered() && facts.MachineGone(&facts.View{Snapshot: s}, n)
}
