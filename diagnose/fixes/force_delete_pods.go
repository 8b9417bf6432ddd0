package fixes

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// ForceDeletePods frees the pods of a machine that is off, where the out-of-service taint would not:
// on servers that are too old for it, and for pods that tolerate it.
const ForceDeletePods = "force-delete-pods"

func init() {
	register(Remedy{
		ID: ForceDeletePods, Rank: 52, For: forNode(offerForceDelete), Rights: []Right{deletePods},
		Plan: func(d *Draft) {
			d.Operation, d.Stranded, d.Force = DeleteFromSilentNode, d.Offer.Grounds.Pods, true
			d.rescue(controlled)
			d.effect("deletes %s without waiting for their kubelet", words.Count(len(d.Stranded), "pod"))
			if slices.ContainsFunc(d.Stranded, func(p *watch.Pod) bool { return len(p.Detail().Claims) > 0 }) {
				d.effect("a volume that is attached there is detached only 6 minutes later")
			}
			if back := podsOf(d.Node(d.Offer.Subject.Name), returnsToDeadNode); len(back) > 0 {
				d.Warnings = append(d.Warnings, "the scheduler may put "+words.List(back, 3)+
					" back on this node, whose taints are tolerated; delete-node prevents that")
			}
			d.guardPods()
			d.Reversal = "no: the pods do not move back"
		},
	})
}

func controlled(p *watch.Pod) bool { return p.OwnerKind != "" }

func offerForceDelete(v *facts.View, n *watch.NodeRecord) finding.Offer {
	needsForce := func(p *watch.Pod) bool { return waitsForFence(p) && (!shell.AtLeast(v, 26) || outlastsFence(p)) }
	if !silent(n) || !slices.ContainsFunc(n.Pods, needsForce) {
		return finding.Offer{}
	}
	pods := slices.DeleteFunc(workload.On(n), func(p *watch.Pod) bool { return !controlled(p) })
	o := nodeOffer(v, n, ForceDeletePods, fmt.Sprintf("Force %s off %s", words.Count(len(pods), "pod"), n.Name),
		"frees its StatefulSet pods; corrupts data unless the machine is off")
	o.Command, o.Grounds.Pods = deletions(v, pods, "--force", "--grace-period=0"), pods
	return o
}
