package fixes

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// DeleteNode deletes a Node, and saves it.
const DeleteNode = "delete-node"

func init() {
	register(Remedy{
		ID: DeleteNode, Rank: 40, For: forNode(OfferDeleteNode),
		Rights: []Right{{"delete", "", "nodes"}, {"create", "", "nodes"}},
		Plan: func(d *Draft) {
			d.Operation = RemoveNode
			if len(workload.LossesOn(d.Snapshot, d.Offer.Subject.Name)) > 0 {
				d.rescue(controlled)
			}
			d.guardPods()
		},
	})
}

// OfferDeleteNode returns the zero Offer if the remedy does not apply.
func OfferDeleteNode(v *facts.View, n *watch.NodeRecord) finding.Offer {
	cost := "its pods are deleted; its labels and taints are saved"
	if n.Node != nil && n.Node.Manager != "" {
		cost = n.Node.Manager + " may then destroy the machine; there is no undo"
	} else if n.Node != nil && n.Node.EtcdRemover != "" {
		cost = n.Node.EtcdRemover + " then removes its etcd member; there is no undo"
	}
	return nodeOffer(v, n, DeleteNode, "Delete the Node "+n.Name, cost, "delete", "node", n.Name)
}
