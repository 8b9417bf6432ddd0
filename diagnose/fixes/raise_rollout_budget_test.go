package fixes_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestTheBudgetIsRaisedForDeadNodesAndNeverForFailingPods(t *testing.T) {
	for limit, surge := range map[string]string{"maxUnavailable": "0", "maxSurge": "10%"} {
		w := ruletest.New()
		w.Silence("n1")
		w.Roll(2, func(d *watch.DaemonSet) { d.MaxSurge = surge })
		w.Pass(4 * time.Minute)
		plan := offered(t, w, fixes.RaiseRolloutBudget, agent,
			`{"spec":{"updateStrategy":{"rollingUpdate":{"`+limit+`":2}}}}`, "passes 1 unavailable node")
		verifies(t, w, plan.Result, func() {
			for _, node := range []string{"n2", "n3", "n4", "n5", "n6"} {
				w.Replace(node)
			}
		})
	}
	w := badRollout()
	w.Pass(4 * time.Minute)
	withheld(t, w, fixes.RaiseRolloutBudget, agent, "for a template that crashes")
}
