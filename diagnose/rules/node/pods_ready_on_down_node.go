package node

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "pods-ready-on-down-node", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "pods look ready on a node that is not: Services have dropped them, or still send to a silent node",
		Do:    "Do not trust their READY column. They recover with the node, or are evicted after their toleration runs out.",
		Shows: effect.PodsCutOff, Early: true,
		Judge: rule.EachNode(podsReadyOnDownNode),
	})
}

func podsReadyOnDownNode(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Readiness() == watch.Ready || facts.DowntimeExpected(v, n) {
		return nil
	}
	if asOf, listed := v.PodsAsOf(watch.NodeRef(n.Name)); !listed || asOf.Before(n.Since()) {
		return nil
	}
	pods := slices.DeleteFunc(facts.SortedPods(n.Pods), func(p *watch.Pod) bool {
		// On a node that is merely NotReady, a Ready pod gets its traffic, and one in the host's network can be reached.
		serves := n.Readiness() == watch.NotReady && (p.Ready || p.HostNetwork)
		return p.Phase != corev1.PodRunning || p.Deleting || !p.Ready && !p.ContainersReady || serves
	})
	stillReady := func(p *watch.Pod) bool { return p.Ready }
	if dropped := slices.DeleteFunc(slices.Clone(pods), stillReady); len(dropped) > 0 {
		pods = dropped
	}
	if len(pods) == 0 {
		return nil
	}
	// Applications matter more than daemons, which serve only this node.
	slices.SortStableFunc(pods, func(a, b *watch.Pod) int { return words.Bit(b.Drainable()) - words.Bit(a.Drainable()) })
	f := rule.Found(finding.Warning, finding.Likely, n.Since(), "")
	names := make([]string, len(pods)) // only the first are shown, and the rest counted
	for i, p := range pods[:min(len(pods), rule.MaxListed)] {
		names[i] = p.Ref().String()
		f.Saw(n.Since(), "%s %s", names[i], words.Either(p.Ready, "is still marked Ready: what is sent to it may be lost",
			"shows ready containers, but Services have dropped it"))
	}
	f.Summary = fmt.Sprintf("%s ready but %s no traffic: %s",
		words.Count(len(names), "pod")+words.Agree(len(names), " looks", " look"), words.Agree(len(names), "gets", "get"),
		words.List(names, 2))
	if pods[0].Ready {
		f.Summary = fmt.Sprintf("%s still marked Ready, so traffic is still sent to the silent node: %s",
			words.Count(len(names), "pod")+words.Agree(len(names), " is", " are"), words.List(names, 2))
	}
	return f.Figure("pods", float64(len(names)))
}
