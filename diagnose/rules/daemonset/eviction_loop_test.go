package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestEvictionLoop(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "eviction-loop", "again and again on n1", func(w *ruletest.World, sick bool) {
		w.Update("n1", ruletest.Failed("Evicted"))
		w.Pass(20 * time.Second)
		w.Replace("n1", ruletest.Pick(sick, ruletest.Failed("Evicted"), ruletest.Running))
		w.Pass(10 * time.Minute)
	}, ruletest.Want{
		Sick: []string{
			"warning eviction-loop ns/agent",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{"warning daemonset-short ns/agent"},
	})
}
