package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestNodeNotReady(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-not-ready", "network plugin", func(w *ruletest.World, sick bool) {
		w.Join("new", w.WithCondition("Ready", "False", ruletest.NoCNI))
		w.Pass(ruletest.Pick(sick, 6*time.Minute, 2*time.Minute))
	}, ruletest.Want{Sick: []string{
		"critical node-not-ready new",
		"  warning daemonset-short ns/agent",
	}})
}
