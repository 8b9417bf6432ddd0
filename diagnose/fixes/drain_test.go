package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestDrainCordonsAndEvicts(t *testing.T) {
	w := ruletest.New()
	plan := offered(t, w, fixes.Drain, n1, `{"spec":{"unschedulable":true}}`, "within their disruption budgets")
	if len(plan.Writes) != 1 || plan.Writes[0] != (fixes.DrainNode{Node: plan.Subject}) {
		t.Errorf("it writes %v", plan.Writes)
	}
	w.Remove("n1")
	withheld(t, w, fixes.Drain, n1, "for a deleted node")
}
