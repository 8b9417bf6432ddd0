package fixes

import (
	"fmt"
	"slices"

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
	register(Remedy{
		ID: ReschedulePods, Rank: 8, For: forNode(offerReschedule), Rights: []Right{deletePods},
		Plan: func(d *Draft) {
			d.Operation, d.Stranded = DeleteFromSilentNode, d.Offer.Grounds.Pods
			d.rescue(replaceable)
			d.effect("deletes %s, which %s Terminating until the node returns or is deleted; "+
				"StatefulSet pods, and those with volumes, a long toleration or no controller, are left alone",
				words.Count(len(d.Stranded), "pod"), words.Agree(len(d.Stranded), "stays", "stay"))
			d.Reversal = "no: the pods do not move back"
		},
	})
}

// replaceable leaves a pod that has asked to stay on an unreachable node for longer than is usual.
func replaceable(p *watch.Pod) bool {
	seconds := p.Detail().Tolerates
	stays := seconds != nil && (*seconds < 0 || *seconds > source.UsualToleration)
	return workload.Replica(p) && !p.Deleting && !stays
}

func offerReschedule(v *facts.View, n *watch.NodeRecord) finding.Offer {
	pods := slices.DeleteFunc(workload.On(n), func(p *watch.Pod) bool { return !replaceable(p) })
	if !silent(n) || len(pods) == 0 {
		return finding.Offer{}
	}
	o := nodeOffer(v, n, ReschedulePods,
		fmt.Sprintf("Start %s of %s elsewhere now", words.Count(len(pods), "pod"), n.Name),
		"its stateless pods are replaced without the wait for eviction")
	var flags []string
	if shell.AtLeast(v, 11) { // from then on, kubectl waits for the kubelet
		flags = []string{"--wait=false"}
	}
	o.Command, o.Grounds.Pods = deletions(v, pods, flags...), pods
	return o
}
