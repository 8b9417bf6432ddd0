package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestUncordonIsForACordonedNode(t *testing.T) {
	w := ruletest.New()
	withheld(t, w, fixes.Uncordon, n1, "for an open node")
	w.Edit("n1", ruletest.Cordoned(true))
	plan := offered(t, w, fixes.Uncordon, n1, `{"spec":{"unschedulable":null}}`, "new pods may land there again")
	verifies(t, w, plan.Result, func() { w.Edit("n1", ruletest.Cordoned(false)) })
}
