package node

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "shared-node-name", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds:  "one Node's machine and address keep alternating, because two kubelets use its name",
		Do:     "Stop one of the kubelets, and give its machine a name of its own.",
		Causes: effect.MachineFailure, Standing: true,
		Settle: "the node stays Ready once one of the two kubelets is stopped",
		Judge:  rule.EachNode(sharedNodeName),
	})
}

func sharedNodeName(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	count := facts.IdentityAlternations(v, n)
	if count < 2 {
		return nil
	}
	last := n.Identities[len(n.Identities)-1]
	machines := []string{cmp.Or(last.Old.Address, last.Old.SystemUUID), cmp.Or(last.New.Address, last.New.SystemUUID)}
	slices.Sort(machines)
	f := rule.Found(finding.Critical, finding.Likely, n.Identities[len(n.Identities)-count].At,
		"two kubelets share this name, at %s and %s", machines[0], machines[1])
	if count > 2 {
		f.Confidence = finding.Certain
	}
	for _, c := range n.Identities[len(n.Identities)-min(count, 4):] {
		f.Saw(c.At, "reported by %s, system UUID %s", c.New.Address, c.New.SystemUUID)
	}
	// Nothing that we see says which of them is the impostor.
	f.Advise("Decide which machine should keep the name, and stop only the other's kubelet", "")
	if last.Old.Address != "" && last.New.Address != "" && last.Old.Address != last.New.Address {
		for i, address := range machines {
			f.Advise("If "+machines[1-i]+" should keep it",
				shell.On(v, address, "sudo", "systemctl", "stop", shell.Unit(v, n.Name)))
		}
	}
	return f.Offer(fixes.OfferCordon(v, n))
}
