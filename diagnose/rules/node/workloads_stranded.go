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
	silent := facts.Once(v, findSilentNodes)
	podsByNode := make([][]*watch.Pod, len(silent))
	for i, n := range silent {
		podsByNode[i] = workload.DrainablePods(n)
	}
	pods := slices.Concat(podsByNode...)
	if len(pods) == 0 {
		return nil
	}
	census := workload.CountReplicas(v.Snapshot, pods)
	var found []*rule.Candidate
	for i, n := range silent {
		if losses := census.Losses(podsByNode[i]); len(losses) > 0 {
			found = append(found, describeLosses(v, n, losses))
		}
	}
	return found
}

// silentNodes are those whose silence was not expected.
type silentNodes []*watch.NodeRecord

func findSilentNodes(v *facts.View) (silent silentNodes) {
	for n := range v.Registered() {
		if n.Readiness() == watch.Unknown && !facts.DowntimeExpected(v, n) {
			silent = append(silent, n)
		}
	}
	return silent
}

// listedPerNode is how many pods or workloads the evidence on one down node names. In a large outage nobody reads each
// node's list, and the node's page still has it.
func listedPerNode(v *facts.View) int {
	if len(facts.Once(v, findSilentNodes)) > rule.MaxListed {
		return 1
	}
	return rule.MaxListed
}

// describeLosses tells what a silent node costs its workloads.
func describeLosses(v *facts.View, n *watch.NodeRecord, losses []workload.Loss) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Certain, n.Since(), "%s", workload.SummarizeLosses(v.Snapshot, losses))
	f.SetNode(n.Name)
	for _, loss := range facts.First(losses, listedPerNode(v)) {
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
