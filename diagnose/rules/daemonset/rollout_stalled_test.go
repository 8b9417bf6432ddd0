package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestRolloutStalled(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "rollout-stalled", "n1 is unavailable", func(w *ruletest.World, sick bool) {
		w.Silence("n1")
		w.Roll(1, func(d *watch.DaemonSet) { d.OnDelete = !sick })
		w.Pass(4 * time.Minute)
	}, ruletest.Want{
		Sick: []string{
			"critical node-silent n1",
			"  warning rollout-stalled ns/agent",
			"  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1",
			"  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
		},
	})
}

func TestPodsThatAreReadyBetweenCrashesStallARollout(t *testing.T) {
	w := ruletest.New()
	w.Roll(1)
	w.Replace("n1")
	for restarts := range int32(4) {
		w.Update("n1", ruletest.Container(watch.Container{Name: "main", Restarts: restarts, Exit: "Error", ExitedAt: w.Now}),
			ruletest.Running)
		w.Pass(time.Minute)
	}
	w.CheckOnlyRoot(t, "rollout-stalled", "is stuck at 0 of 6")
}
