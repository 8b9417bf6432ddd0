package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestMachineUnreachable(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "machine-unreachable", "the machine does not answer",
		func(w *ruletest.World, sick bool) {
			w.Edit("n1", ruletest.Tainted(ruletest.Pick(sick, "dedicated", "ToBeDeletedByClusterAutoscaler")))
			w.Fail(watch.NoMachine, watch.Answered)
		}, ruletest.Want{Sick: []string{
			"critical machine-unreachable n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		}})
}
