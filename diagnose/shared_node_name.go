package diagnose

import (
	"cmp"
	"slices"

	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "shared-node-name", Object: watch.KindNode, needs: needsNodes,
		Holds:    "one Node's machine and address keep alternating, because two kubelets use its name",
		Do:       "Stop one of the kubelets, and give its machine a name of its own.",
		explains: nodeSymptoms,
		run:      eachNode(sharedNodeName),
	})
}

func sharedNodeName(v *view, n *watch.NodeRecord) *Finding {
	count := alternations(v, n)
	if count < 2 {
		return nil
	}
	last := n.Identities[len(n.Identities)-1]
	machines := []string{cmp.Or(last.Old.Address, last.Old.SystemUUID), cmp.Or(last.New.Address, last.New.SystemUUID)}
	slices.Sort(machines)
	f := found(Critical, Likely, n.Identities[len(n.Identities)-count].At, "two kubelets share this name, at %s and %s", machines[0], machines[1])
	if count > 2 {
		f.Confidence = Certain
	}
	for _, c := range n.Identities[len(n.Identities)-min(count, 4):] {
		f.saw(c.At, "reported by %s, system UUID %s", c.New.Address, c.New.SystemUUID)
	}
	// Nothing that we see says which of them is the impostor.
	f.advise("Decide which machine should keep the name, and stop only the other's kubelet", "")
	if last.Old.Address != "" && last.New.Address != "" && last.Old.Address != last.New.Address {
		for i, address := range machines {
			f.advise("If "+machines[1-i]+" should keep it", ssh(address, "sudo", "systemctl", "stop", v.unit(n.Name)))
		}
	}
	return f.offer(v.cordon(n))
}
