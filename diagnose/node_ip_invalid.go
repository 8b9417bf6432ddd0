package diagnose

import "kubevitals/watch"

func init() {
	register(Rule{
		Name: "node-ip-invalid", Object: watch.KindNode,
		Holds:    "the kubelet logs that its configured address is on none of the machine's interfaces",
		Do:       "Set nodeIP (--node-ip) to an address that the machine itself has, or leave it out.",
		explains: nodeSymptoms,
		many:     "%d nodes are configured with addresses that they do not have",
		run: eachName(func(v *view, n *watch.NodeRecord) *Finding {
			fact := v.fact(n, watch.InvalidIP)
			if fact == nil || !v.down(n) {
				return nil
			}
			return found(Critical, Certain, fact.First, "its configured address %s is on none of its interfaces", fact.Subject).cites(fact).
				advise("A floating or elastic address is translated by the cloud and is on no interface. Set nodeIP (--node-ip) to one of the machine's own, or remove it",
					ssh(n.Name, "ip", "-brief", "address"))
		}),
	})
}
