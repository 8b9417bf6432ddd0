package fixes

import (
	"fmt"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// ReschedulePods does now what the controller manager does to a silent node's pods after five minutes.
const ReschedulePods = "reschedule-pods"

func init() {
	register(Fix{
		ID: ReschedulePods, Rank: 8, For: forNode(offerReschedule), Rights: []Right{deletePods}, Plan: planReschedule,
	})
}

// replaceable reports whether the pod is a stateless replica, and has not asked to stay on an unreachable node for
// longer than is usual.
func replaceable(p *watch.Pod) bool {
	seconds := p.Detail().UnreachableTolerationSeconds
	if seconds != nil && (*seconds < 0 || *seconds > source.UsualToleration) {
		return false
	}
	return workload.IsStatelessReplica(p) && !p.Deleting
}

func offerReschedule(v *facts.View, n *watch.NodeRecord) finding.Offer {
	pods := facts.Filter(workload.DrainablePods(n), replaceable)
	if !isSilent(n) || len(pods) == 0 {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, ReschedulePods,
		fmt.Sprintf("Start %s of %s elsewhere now", words.Count(len(pods), "pod"), n.Name),
		"its stateless pods are replaced without the wait for eviction")
	var flags []string
	if shell.AtLeast(v, 11) { // from then on, kubectl waits for the kubelet
		flags = []string{"--wait=false"}
	}
	o.Command = deleteCommands(v, pods, flags...)
	o.Pods = pods
	return o
}

func planReschedule(p *Plan) error {
	stillSilent, err := p.checkPodsNodeUnchanged()
	if err != nil {
		return err
	}
	pods := p.Offer.Pods
	for _, pod := range pods {
		p.write(Delete{Object: pod.Ref(), UID: pod.UID, Check: stillSilent})
	}
	p.expectRecovery(replaceable)
	p.effect("deletes %s, which %s Terminating until the node returns or is deleted; "+
		"StatefulSet pods, and those with volumes, a long toleration or no controller, are left alone",
		words.Count(len(pods), "pod"), words.Plural(len(pods), "stays", "stay"))
	p.guardAgainstPartition()
	p.Reversal = "no: the pods do not move back"
	return nil
}
