package node

import (
	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "update-stuck", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "OpenShift's machine config daemon has given up on a node; quotes its reason",
		Do:    "Fix what it quotes. The rest of the pool waits for this node.",
		Shows: effect.UpdateStuck, Causes: effect.Closed,
		Many:  "the updates of %d nodes are stuck",
		Judge: rule.EachNode(updateStuck),
	})
}

func updateStuck(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	u := n.Node.Update
	if u == nil || u.State != "Degraded" && u.State != "Unreconcilable" {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Certain, n.CordonedAt(), "its update is stuck, %s: %s", u.State,
		words.Gist(u.Reason)).Like(words.Innermost(u.Reason))
	return f.Saw(v.Now, "the machine config daemon says: %s", u.Reason).
		Saw(v.Now, "it is to have the config %s", u.Desired).
		Advise("Read the log of the machine config daemon on it", v.Server.Command("get", "pods", "-n",
			"openshift-machine-config-operator", "--field-selector", "spec.nodeName="+n.Name))
}
