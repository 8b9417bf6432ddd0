package node

import (
	"fmt"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "pods-stuck-unready", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "a node has been Ready again for a minute, and pods with ready containers are still marked not Ready",
		Do:    "Restart the kubelet, which makes it report every pod again, or delete the pods.",
		Shows: effect.PodsStuck,
		Many:  "pods on %d nodes are still marked not Ready",
		Judge: rule.EachNode(podsStuckUnready),
	})
}

func podsStuckUnready(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Marked == 0 || facts.IsDown(v, n) || v.Age(n.Since()) < time.Minute {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Likely, n.Since(), "").Saw(n.Since(), "the node turned Ready")
	count := 0
	for _, p := range facts.SortedPods(n.Pods) {
		if p.Marked() && v.Age(p.ReadySince) >= time.Minute {
			count++
			if count <= rule.MaxListed {
				f.Saw(p.ReadySince, "%s was marked not Ready, though its containers are ready", p.Ref())
			}
		}
	}
	if count == 0 {
		return nil
	}
	f.Summary = fmt.Sprintf("Ready again, but nothing has undone the not-Ready mark on %s, which Services leave out",
		words.Count(count, "pod"))
	return f.Figure("pods", float64(count)).
		Advise("Restart the kubelet; the pods keep running", shell.RestartKubelet(v, n.Name))
}
