package node

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

func init() {
	rule.Register(rule.Rule{
		Name: "workloads-stranded", Object: watch.KindNode, Needs: rule.NeedsNodesAndPods,
		Holds: "applications have pods on a silent node; names those with no ready pod left first, " +
			"with their volumes and the time to eviction",
		Do:    "Start stateless pods elsewhere now. A StatefulSet's pod waits until the machine is known to be off.",
		Shows: effect.PodsCutOff,
		Judge: workloadsStranded,
	})
}

// workloadsStranded judges all silent nodes together, so that their workloads' pods are counted once.
func workloadsStranded(v *facts.View) []*rule.Candidate {
	var silent []*watch.NodeRecord
	var podsByNode [][]*watch.Pod
	for n := range v.Registered() {
		if n.Readiness() == watch.Unknown && !facts.DowntimeExpected(v, n) {
			silent = append(silent, n)
			podsByNode = append(podsByNode, workload.DrainablePods(n))
		}
	}
	pods := slices.Concat(podsByNode...)
	if len(pods) == 0 {
		return nil
	}
	listed := rule.MaxListed
	if len(silent) > rule.MaxListed {
		listed = 1 // In a large outage nobody reads each node's list, and the node's page still has it.
	}
	census := workload.CountReplicas(v.Snapshot, pods)
	var found []*rule.Candidate
	for i, n := range silent {
		if losses := census.Losses(podsByNode[i]); len(losses) > 0 {
			found = append(found, describeLosses(v, n, losses, listed))
		}
	}
	return found
}

// describeLosses tells what a silent node costs its workloads, and lists that many of them.
func describeLosses(v *facts.View, n *watch.NodeRecord, losses []workload.Loss, listed int) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Certain, n.Since(), "%s", workload.SummarizeLosses(v.Snapshot, losses))
	f.SetNode(n.Name)
	for _, loss := range facts.First(losses, listed) {
		f.AddEvidence(n.Since(), "%s: %s", workload.KindAndName(loss.Workload), loss.Describe(v.Snapshot))
	}
	down := 0
	f.Losses = make([]finding.Loss, len(losses))
	for i, loss := range losses {
		f.Losses[i] = finding.Loss{Workload: loss.Workload, Pods: len(loss.Pods), Ready: loss.Ready, Down: loss.Down()}
		if loss.Down() {
			down++
		}
	}
	if down > 0 {
		f.Severity = finding.Critical
	}
	f.AddFigure("workloads", float64(len(losses)))
	f.AddFigure("workloadsDown", float64(down))
	f.AddFigure("volumes", float64(n.Node.AttachedVolumes))
	return f
}
