package fixes_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestLabelNodesLabelsOnlyThoseThatLackIt(t *testing.T) {
	w := conflicted()
	const patch = `{"metadata":{"labels":{"type":"user"}}}`
	plan := offered(t, w, fixes.LabelNodes, w.Agent.Ref(), patch, "everything else that selects type=user")
	if !slices.Equal(plan.Offer.Targets, []watch.Ref{n1}) {
		t.Errorf("it labels %v", plan.Offer.Targets)
	}
	verifies(t, w, plan.Result, func() {
		w.Edit("n1", ruletest.Labelled("type", "user"))
		w.Replace("n1", ruletest.Selecting("type", "user"))
	})
}
