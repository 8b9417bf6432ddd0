package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestStatusStall(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "status-stall", "42.6s", func(w *ruletest.World, sick bool) {
		w.Silence("n1")
		w.Logs("n1", watch.Fact{Kind: watch.KubeletPause, Seconds: ruletest.Pick(sick, 42.6, 5.5)})
	}, ruletest.Want{
		Sick: []string{
			"critical status-stall n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1",
			"  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
		},
	})
}
