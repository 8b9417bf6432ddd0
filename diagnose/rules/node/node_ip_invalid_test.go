package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeIPInvalid(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-ip-invalid", "198.51.100.9", func(w *ruletest.World, sick bool) {
		w.Logs("n1", watch.Fact{
			Kind: watch.InvalidIP, Subject: "198.51.100.9", First: w.Now.Add(ruletest.Pick(sick, 0, -time.Hour)),
		})
		w.Silence("n1")
	}, ruletest.Want{
		Sick: []string{
			"critical node-ip-invalid n1",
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
