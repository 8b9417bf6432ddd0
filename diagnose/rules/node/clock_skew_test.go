package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestClockSkew(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "clock-skew", "stepped back", func(w *ruletest.World, sick bool) {
		w.Skew["n1"] = -time.Hour
		w.Pass(45 * time.Second)
		w.Condition("n1", "Ready", ruletest.Pick(sick, "Unknown", "True"), "")
	}, ruletest.Want{Sick: []string{
		"critical clock-skew n1",
		"  critical node-silent n1",
		"    warning pods-ready-on-down-node n1",
		"  warning daemonset-short ns/agent",
	}})
}
