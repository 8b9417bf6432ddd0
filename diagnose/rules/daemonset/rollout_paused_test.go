package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestRolloutPaused(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "rollout-paused", "paused at 0 of 6, and has been for 2d",
		func(w *ruletest.World, sick bool) {
			w.Roll(2, ruletest.Paused(w.Now.Add(-ruletest.Pick(sick, 50*time.Hour, time.Hour))))
			w.Pass(5 * time.Minute)
		}, ruletest.Want{Sick: []string{"warning rollout-paused ns/agent"}})
}
