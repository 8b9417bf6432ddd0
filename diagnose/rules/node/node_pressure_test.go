package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
)

func TestNodePressure(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-pressure", "DiskPressure", func(w *ruletest.World, sick bool) {
		w.Condition("n1", "DiskPressure", ruletest.Pick(sick, "True", "False"), "")
	}, ruletest.Want{Sick: []string{"warning node-pressure n1"}})
}
