package node

import (
	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "workloads-stranded", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "applications have pods on a silent node; names those with no ready pod left first, " +
			"with their volumes and the time to eviction",
		Do:    "Start stateless pods elsewhere now. A StatefulSet's pod waits until the machine is known to be off.",
		Shows: effect.PodsCutOff,
		Judge: workloadsStranded,
	})
}

func workloadsStranded(v *facts.View) []*rule.Candidate {
	lost := func(n *watch.NodeRecord) bool { return n.Readiness() == watch.Unknown && !facts.DowntimeExpected(v, n) }
	var pods []*watch.Pod
	var nodes int
	for n := range v.Registered() {
		if lost(n) {
			pods, nodes = append(pods, workload.On(n)...), nodes+1
		}
	}
	if len(pods) == 0 {
		return nil
	}
	census := workload.Count(v.Snapshot, pods)
	return rule.EachNode(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
		if !lost(n) {
			return nil
		}
		// In a large outage, nobody reads each node's list, and the node's page still has it.
		return stranded(v, n, census.Losses(workload.On(n)), words.Either(nodes > rule.MaxListed, 1, rule.MaxListed))
	})(v)
}

func stranded(v *facts.View, n *watch.NodeRecord, losses []workload.Loss, listed int) *rule.Candidate {
	if len(losses) == 0 {
		return nil
	}
	f, down := rule.Found(finding.Warning, finding.Certain, n.Since(), "%s", workload.Summary(v.Snapshot, losses)), 0
	for i, l := range losses {
		down += words.Bit(l.Down())
		if i < listed {
			f.Saw(n.Since(), "%s: %s", workload.Name(l.Workload), l.Account(v.Snapshot))
		}
	}
	if down > 0 {
		f.Severity = finding.Critical
	}
	return f.Figure("workloads", float64(len(losses))).Figure("workloadsDown", float64(down)).
		Figure("volumes", float64(n.Node.Attached))
}
