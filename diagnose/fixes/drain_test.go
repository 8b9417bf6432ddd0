package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestDrainCordonsAndEvicts(t *testing.T) {
	w := ruletest.New()
	d := offered(t, w, fixes.Drain, n1, `{"spec":{"unschedulable":true}}`, "within their disruption budgets")
	if d.Operation != fixes.EvictPods {
		t.Errorf("its operation is %v", d.Operation)
	}
	w.Remove("n1")
	withheld(t, w, fixes.Drain, n1, "for a deleted node")
}
