package daemonset_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
)

func TestNodeFull(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-full", "300m of CPU", ruletest.Crowd, ruletest.Want{Sick: []string{
		"warning node-full ns/agent",
		"  warning daemonset-short ns/agent",
	}})
}
