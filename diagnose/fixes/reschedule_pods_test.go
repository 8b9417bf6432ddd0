package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestTheFirstFixOfASilentNodeGetsItsWorkloadsRunning(t *testing.T) {
	w := ruletest.New()
	w.App("web", "n1")
	withheld(t, w, fixes.ReschedulePods, n1, "on a Ready node")
	w.Silence("n1")
	first(t, w, fixes.ReschedulePods)
	plan := offered(t, w, fixes.ReschedulePods, n1, noPatch, "ReplicaSet apps/web (no ready pod left)")
	w.App("web", "n1", ruletest.Terminating)
	w.App("web", "n2", ruletest.Starting)
	verifies(t, w, plan.Recovery, func() { w.App("web", "n2") })
	first(t, w, fixes.Cordon)

	w.App("db", "n1", ruletest.Stateful)
	first(t, w, fixes.OutOfService)
	withheld(t, w, fixes.ReschedulePods, n1, "for a StatefulSet's pod")
}

func TestPodsThatMayHaveOneWriterAreNotRescheduled(t *testing.T) {
	w := ruletest.New()
	w.App("nfs", "n1", func(p *watch.Pod) { p.Details.MountsNetworkStorage = true })
	w.App("singleton", "n1", func(p *watch.Pod) { p.Details.UnreachableTolerationSeconds = new(int64(-1)) })
	w.App("step", "n1", func(p *watch.Pod) {
		p.OwnerKind = "Workflow"
		p.Batch = true
	})
	w.Silence("n1")
	withheld(t, w, fixes.ReschedulePods, n1, "for any of those")
}

func TestNoPodIsMovedFirstWhenMostNodesAreSilent(t *testing.T) {
	w := ruletest.New()
	w.App("web", "n1")
	w.Silence("n1", "n2", "n3", "n4")
	if id := w.Latest.Offers(n1)[0].ID; id != fixes.Cordon {
		t.Errorf("%s comes first", id)
	}
}

func TestOnlyPodsThatWouldSoonBeEvictedAnywayAreRescheduled(t *testing.T) {
	w := ruletest.New()
	w.App("patient", "n1", func(p *watch.Pod) { p.Details.UnreachableTolerationSeconds = new(int64(24 * 3600)) })
	w.App("files", "n1", func(p *watch.Pod) { p.HostData = true })
	w.Silence("n1")
	withheld(t, w, fixes.ReschedulePods, n1, "for a day's toleration, or data on the host")
	w.App("hasty", "n1", func(p *watch.Pod) { p.Details.UnreachableTolerationSeconds = new(int64(120)) })
	offered(t, w, fixes.ReschedulePods, n1, noPatch, "apps/hasty")
}
