package fixes_test

import (
	"slices"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestACanaryTakesAHealthyWorkerAndIsWatchedForAWhile(t *testing.T) {
	w := ruletest.New()
	w.Revise(2)
	withheld(t, w, fixes.Canary, agent, "while the rollout goes on by itself")
	w.EditAgent(ruletest.Paused(w.Now))
	w.Edit("n1", ruletest.Labelled("node-role.kubernetes.io/control-plane", ""))
	w.Edit("n2", ruletest.Cordoned(true))
	w.Condition("n3", "MemoryPressure", "True", "")
	w.App("web", "n4")
	plan := offered(t, w, fixes.Canary, agent, noPatch, "and on no other node")
	guarded(t, plan, "")
	if !slices.Equal(plan.Offer.Nodes, []string{"n5"}) {
		t.Fatalf("it takes %v", plan.Offer.Nodes)
	}
	w.Replace("n5")
	w.Pass(30 * time.Second) // A node that the pod had silenced would not show yet.
	verifies(t, w, plan.Result, func() { w.Pass(time.Minute) })

	w.Silence("n5")
	if well, text := plan.Result(cluster(w)); well {
		t.Errorf("its node is silent, and yet: %s", text)
	}
	guarded(t, planFor(w, fixes.Canary, agent), "already had trouble")
	verifies(t, w, planFor(w, fixes.Rollback, agent).Recovery, func() { w.Revive("n5") })
}
