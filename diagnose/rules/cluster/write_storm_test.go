package cluster_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
)

func TestWriteStorm(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "write-storm", "ns/agent makes", func(w *ruletest.World, sick bool) {
		ruletest.Churn(w, sick, "n1", "n2", "n3", "n4", "n5", "n6", "n1", "n2")
	}, ruletest.Want{Sick: []string{
		"critical daemonset-hot-loop ns/agent",
		"  critical daemonset-short ns/agent",
		"  warning write-storm cluster",
	}})
}
