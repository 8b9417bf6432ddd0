package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestRuntimeSlow(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "runtime-slow", "takes 6.0s", func(w *ruletest.World, sick bool) {
		// A slow hour in the past stays in the sum.
		w.Observe(watch.Observation{Vitals: &watch.Vitals{Node: "n1", At: w.Now, Relists: 100, RelistSeconds: 3600}})
		w.Pass(time.Minute)
		w.Observe(watch.Observation{
			Vitals: &watch.Vitals{Node: "n1", At: w.Now, Relists: 110, RelistSeconds: ruletest.Pick(sick, 3660, 3600.1)},
		})
	}, ruletest.Want{Sick: []string{"warning runtime-slow n1"}})
}
