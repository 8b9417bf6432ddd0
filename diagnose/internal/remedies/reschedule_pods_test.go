package remedies_test

import (
	"testing"

	"kubevitals/diagnose/internal/remedies"
	"kubevitals/diagnose/internal/ruletest"
)

func TestTheFirstFixOfASilentNodeGetsItsWorkloadsRunning(t *testing.T) {
	w := ruletest.New()
	w.App("web", "n1")
	withheld(t, w, remedies.ReschedulePods, n1, "on a Ready node")
	w.Silence("n1")
	first(t, w, remedies.ReschedulePods)
	d := offered(t, w, remedies.ReschedulePods, n1, noPatch, "ReplicaSet apps/web (no ready pod left)")
	w.App("web", "n1", ruletest.Terminating)
	w.App("web", "n2", ruletest.Starting)
	verifies(t, w, d, func() { w.App("web", "n2") })
	first(t, w, remedies.Cordon)

	w.App("db", "n1", ruletest.Stateful)
	first(t, w, remedies.OutOfService)
	withheld(t, w, remedies.ReschedulePods, n1, "for a StatefulSet's pod")
}

func TestNoPodIsMovedFirstWhenMostNodesAreSilent(t *testing.T) {
	w := ruletest.New()
	w.App("web", "n1")
	w.Silence("n1", "n2", "n3", "n4")
	if id := w.Latest.Offers(n1)[0].ID; id != remedies.Cordon {
		t.Errorf("%s comes first", id)
	}
}
