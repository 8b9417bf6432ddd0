package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestPauseIsForARolloutWithPodsLeftToReplace(t *testing.T) {
	withheld(t, ruletest.New(), fixes.PauseRollout, agent, "with no rollout")
	w := badRollout()
	plan := offered(t, w, fixes.PauseRollout, agent, `{"metadata":{"annotations":{"kubevitals.io/paused":`+
		`"2026-01-02T03:01:15Z"}},"spec":{"updateStrategy":{"type":"OnDelete"}}}`, "keeps the 5 pods")
	verifies(t, w, plan.Result, func() { w.EditAgent(ruletest.Paused(w.Now)) })
	withheld(t, w, fixes.PauseRollout, agent, "twice")
}
