package remedies

import (
	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/finding"
	"kubevitals/diagnose/internal/shell"
	"kubevitals/watch"
)

// OutOfService frees the pods and volumes of a machine that is off.
const OutOfService = "out-of-service"

func init() {
	register(Remedy{
		ID: OutOfService, Rank: 50, For: forNode(OfferOutOfService), Rights: []Right{patchNodes},
		Plan: func(d *Draft) {
			d.Operation = TaintOutOfService
			d.rescue(controlled)
			d.guardPods()
		},
	})
}

// OfferOutOfService needs 1.26, and a node that is not Ready.
func OfferOutOfService(v *facts.View, n *watch.NodeRecord) finding.Offer {
	if !shell.Since(v, 26) || n.Readiness() == watch.Ready || n.Node.HasTaint(corev1.TaintNodeOutOfService) {
		return finding.Offer{}
	}
	return nodeOffer(v, n, OutOfService, "Mark "+n.Name+" out of service",
		"frees its pods and volumes; corrupts data unless the machine is off",
		"taint", "node", n.Name, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
}
