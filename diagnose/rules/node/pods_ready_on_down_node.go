package node

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "pods-ready-on-down-node", Object: watch.KindNode,
		Needs: rule.Needs{Streams: []watch.Stream{watch.Nodes, watch.Pods}, Early: true},
		Holds: "pods look ready on a node that is not: Services have dropped them, or still send to a silent node",
		Do:    "Do not trust their READY column. They recover with the node, or are evicted after their toleration runs out.",
		Shows: effect.PodsCutOff,
		Judge: rule.EachNode(podsReadyOnDownNode),
	})
}

// podsReadyOnDownNode reports one of two cases. If the controller has marked pods as not Ready, their containers still
// look ready and they get no traffic. If it has marked none, traffic still goes to a silent node.
func podsReadyOnDownNode(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Readiness() == watch.Ready || facts.DowntimeExpected(v, n) {
		return nil
	}
	// Early lets the rule run while pods still load, so it needs a list of this node's pods from after the node
	// went down.
	if asOf, listed := v.PodsAsOf(watch.NodeRef(n.Name)); !listed || asOf.Before(n.Since()) {
		return nil
	}
	pods := slices.DeleteFunc(facts.SortedPods(n.Pods), func(p *watch.Pod) bool { return !onlyLooksReady(n, p) })
	if len(pods) == 0 {
		return nil
	}
	// Once Services have dropped some pods, the others will follow.
	if slices.ContainsFunc(pods, func(p *watch.Pod) bool { return !p.Ready }) {
		pods = slices.DeleteFunc(pods, func(p *watch.Pod) bool { return p.Ready })
	}
	// Applications matter more than daemons, which serve only this node.
	slices.SortStableFunc(pods, func(a, b *watch.Pod) int { return words.CompareBool(b.Drainable(), a.Drainable()) })

	f := rule.Found(finding.Warning, finding.Likely, n.Since(), "") // The summary is set below.
	count := len(pods)
	const namesInSummary = 2
	names := make([]string, count) // Only the first are shown, so only those are filled in.
	for i, p := range facts.First(pods, namesInSummary) {
		names[i] = p.Ref().String()
	}
	shown := words.List(names, namesInSummary)
	for _, p := range facts.First(pods, listedPerNode(v)) {
		f.AddEvidence(n.Since(), "%s %s", p.Ref(), words.Either(p.Ready,
			"is still marked Ready: what is sent to it may be lost", "shows ready containers, but Services have dropped it"))
	}
	if pods[0].Ready {
		f.Summary = fmt.Sprintf("%s %s still marked Ready, so traffic is still sent to the silent node: %s",
			words.Count(count, "pod"), words.Plural(count, "is", "are"), shown)
	} else {
		f.Summary = fmt.Sprintf("%s %s ready but %s no traffic: %s", words.Count(count, "pod"),
			words.Plural(count, "looks", "look"), words.Plural(count, "gets", "get"), shown)
	}
	f.AddFigure("pods", float64(count))
	return f
}

// onlyLooksReady reports whether a pod on a node that is down seems to serve, and does not.
func onlyLooksReady(n *watch.NodeRecord, p *watch.Pod) bool {
	looksReady := p.Phase == corev1.PodRunning && !p.Deleting && (p.Ready || p.ContainersReady)
	// On a node that is merely NotReady, a Ready pod gets its traffic, and one in the host's network can be reached.
	serves := n.Readiness() == watch.NotReady && (p.Ready || p.HostNetwork)
	return looksReady && !serves
}
