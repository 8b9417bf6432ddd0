package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestNodeProblem(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-problem", "KernelDeadlock", func(w *ruletest.World, sick bool) {
		w.Condition("n1", ruletest.Pick(sick, "KernelDeadlock", "EtcdIsVoter"), "True", "")
	}, ruletest.Want{Sick: []string{"warning node-problem n1"}})
}

func TestConditionsOfBothPolarities(t *testing.T) {
	for _, c := range []struct {
		kind, status string
		bad          bool
	}{
		{"StorageReady", "False", true}, {"StorageReady", "True", false}, {"FabricHealthy", "False", true},
		{"GPUFault", "True", true}, {"GPUFault", "False", false}, {"EtcdIsVoter", "True", false},
		{"DefaultRouteAvailable", "True", false}, {"DiskUnavailable", "False", false},
		{"KubeletUnhealthy", "True", false}, // its Lease says otherwise
	} {
		w := ruletest.New()
		w.Condition("n1", c.kind, c.status, "so says a detector")
		if w.Pass(time.Minute); c.bad {
			w.CheckOnlyRoot(t, "node-problem", c.kind)
		} else {
			w.CheckNoAlarms(t)
		}
	}
}
