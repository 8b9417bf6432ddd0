package facts

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// podMarkDisorder is how much sooner than its node a pod may be marked as not ready when the two go down together.
const podMarkDisorder = 10 * time.Second

// costlyNodes holds the nodes that are down, and have the last pods of a workload that ran.
type costlyNodes map[string]bool

// tookWorkloadDown reports whether a workload has no ready pod because this node is down. No plan excuses that.
func tookWorkloadDown(v *View, n *watch.NodeRecord) bool {
	return mayHaveBeenPlanned(n) && Once(v, findCostly)[n.Name]
}

// mayHaveBeenPlanned spares an outage that has no excuse anyway the count of every pod.
func mayHaveBeenPlanned(n *watch.NodeRecord) bool {
	before := len(n.Transitions) - 2
	return n.Leaving() != "" || before >= 0 && n.Transitions[before].Planned
}

func findCostly(v *View) costlyNodes {
	if !v.Has(watch.Pods) {
		return nil
	}
	var pods []*watch.Pod
	for n := range v.Registered() {
		if n.Readiness() == watch.Ready || !mayHaveBeenPlanned(n) {
			continue
		}
		wentDown := n.Since()
		if left := n.Departures(v.Now.Add(-Window)); len(left) > 0 {
			wentDown = left[len(left)-1].At
		}
		wentDown = wentDown.Add(-podMarkDisorder)
		for _, p := range workload.On(n) {
			// One that was failing anyway has not gone down with its node.
			unreadyBefore := !p.Ready && !p.ReadySince.IsZero() && p.ReadySince.Before(wentDown)
			if workload.Serves(p) && p.Phase == corev1.PodRunning && p.Failing() == nil && !unreadyBefore {
				pods = append(pods, p)
			}
		}
	}
	costly, census := costlyNodes{}, workload.Count(v.Snapshot, pods)
	for _, p := range pods {
		costly[p.Node] = costly[p.Node] || census[workload.Of(p)].Ready == 0
	}
	return costly
}
