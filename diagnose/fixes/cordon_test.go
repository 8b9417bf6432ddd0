package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestCordonCountsTheNodesThatStayOpen(t *testing.T) {
	w := ruletest.New()
	w.Edit("n2", ruletest.Cordoned(true))
	w.Silence("n3")
	plan := offered(t, w, fixes.Cordon, n1, `{"spec":{"unschedulable":true}}`, "3 other nodes are Ready and open")
	verifies(t, w, plan.Result, func() { w.Edit("n1", ruletest.Cordoned(true)) })
	withheld(t, w, fixes.Cordon, n1, "for a cordoned node")
}
