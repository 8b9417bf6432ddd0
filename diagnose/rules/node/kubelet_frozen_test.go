package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestKubeletFrozen(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "kubelet-frozen", "its kubelet is frozen", func(w *ruletest.World, sick bool) {
		w.Fail(watch.NoHandshake, ruletest.Pick(sick, watch.Answered, watch.NoHandshake))
	}, ruletest.Want{
		Sick: []string{
			"critical kubelet-frozen n1",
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
