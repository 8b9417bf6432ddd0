package node

import (
	"fmt"

	"kubevitals/diagnose/contrast"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "new-node-differs", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a node that joined within the last " + words.Duration(facts.Window) + " differs from all the older " +
			"nodes of its pool, in a version, its size, a device, a label or a taint; info",
		Do:    "Nothing, if the pool is being upgraded. Otherwise see what changed in its image or its template.",
		Many:  "%d new nodes differ from their pool",
		Judge: rule.EachNode(newNodeDiffers),
	})
}

func newNodeDiffers(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if v.Age(n.Node.Created) > facts.Window || n.Readiness() != watch.Ready || v.Server.DateInDoubt() {
		return nil
	}
	differences := contrast.OfNewcomer(v, n)
	if len(differences) == 0 {
		return nil
	}
	f := rule.Found(finding.Info, finding.Certain, n.Node.Created, "it is new, and %s", differences[0].Text)
	if more := len(differences) - 1; more > 0 {
		f.Summary += fmt.Sprintf(" (and %s)", words.Count(more, "other difference"))
	}
	f.Key.Subject = n.Node.Pool()
	f.GroupText = n.Node.Pool()
	for _, d := range facts.First(differences, rule.MaxListed) {
		f.AddEvidence(n.Node.Created, "%s", d.Text)
	}
	return f
}
