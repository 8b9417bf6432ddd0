package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
)

func TestPodsReadyOnDownNode(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "pods-ready-on-down-node", "ns/agent-1", func(w *ruletest.World, sick bool) {
		w.Update("n1", ruletest.Pick(sick, ruletest.Running, ruletest.Starting))
		w.Silence("n1")
	}, ruletest.Want{
		Sick: []string{
			"critical node-silent n1",
			"  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1",
			"  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
		},
	})
}
