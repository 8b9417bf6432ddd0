package fixes

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// OutOfService frees the pods and volumes of a machine that is off.
const OutOfService = "out-of-service"

// OutOfServiceTaint is the one that it adds.
var OutOfServiceTaint = corev1.Taint{
	Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute,
}

// outlastsFence reports whether the pod stays on a node that is out of service.
func outlastsFence(p *watch.Pod) bool { return !p.Deleting && p.Demands().Tolerates(OutOfServiceTaint) }

func init() {
	register(Remedy{
		ID: OutOfService, Rank: 50, For: forNode(OfferOutOfService), Rights: []Right{patchNodes},
		Plan: func(d *Draft) {
			d.Operation = TaintOutOfService
			d.rescue(func(p *watch.Pod) bool { return controlled(p) && !outlastsFence(p) })
			if stay := podsOf(d.Node(d.Offer.Subject.Name), outlastsFence); len(stay) > 0 {
				d.Warnings = append(d.Warnings, fmt.Sprintf("it does not free %s, which %s the taint; delete-node does",
					words.List(stay, 3), words.Agree(len(stay), "tolerates", "tolerate")))
			}
			d.guardPods()
		},
	})
}

// OfferOutOfService needs 1.26, and a node that is not Ready.
func OfferOutOfService(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if !shell.AtLeast(v, 26) || n.Readiness() == watch.Ready || n.Node.HasTaint(corev1.TaintNodeOutOfService) {
		return finding.Offer{}
	}
	if pods := workload.On(n); len(pods) > 0 && len(podsOf(n, outlastsFence)) == len(pods) {
		return finding.Offer{}
	}
	return nodeOffer(v, n, OutOfService, "Mark "+n.Name+" out of service",
		"frees its pods and volumes; corrupts data unless the machine is off",
		"taint", "node", n.Name, OutOfServiceTaint.ToString())
}
