package node

import (
	"fmt"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-ip-invalid", Object: watch.KindNode,
		Holds:       "the kubelet logs that its configured address is on none of the machine's interfaces",
		Do:          "Set nodeIP (--node-ip) to an address that the machine itself has, or leave it out.",
		Causes:      effect.MachineFailure,
		ConfirmedIf: "the address is missing from ip address on the machine",
		Many:        "%d nodes are configured with addresses that they do not have",
		Judge:       rule.EachName(nodeIPInvalid),
	})
}

func nodeIPInvalid(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	fact := facts.LogFact(v, n, watch.InvalidIP)
	if fact == nil || !facts.IsDown(v, n) {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Certain, fact.First,
		"its configured address %s is on none of its interfaces", fact.Subject)
	f.PastSummary = fmt.Sprintf("its configured address %s was on none of its interfaces", fact.Subject)
	f.CiteFact(fact)
	f.Advise("A floating or elastic address is translated by the cloud and is on no interface. "+
		"Set nodeIP (--node-ip) to one of the machine's own, or remove it",
		shell.On(v, n.Name, "ip", "-brief", "address"))
	return f
}
