package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestAPIConnectionLost(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "api-connection-lost", "i/o timeout", func(w *ruletest.World, sick bool) {
		w.Logs("n1", watch.Fact{Kind: watch.LostConnection, Subject: "i/o timeout"})
		w.Silence(ruletest.Pick(sick, "n1", "n2"))
	}, ruletest.Want{
		Sick: []string{
			"critical api-connection-lost n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n2",
			"  warning pods-ready-on-down-node n2",
			"  warning daemonset-short ns/agent",
			"  warning heartbeat-late n2",
		},
	})
}

func TestAFailedLookupIsBlamedOnDNS(t *testing.T) {
	w := ruletest.New()
	w.Logs("n1", watch.Fact{Kind: watch.LostConnection, Subject: "lookup api.example"})
	w.Silence("n1")
	w.CheckOnlyRoot(t, "api-connection-lost", "its DNS does not resolve api.example")
}
