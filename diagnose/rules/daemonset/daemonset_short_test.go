package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestDaemonSetShort(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "daemonset-short", "5 of 6", func(w *ruletest.World, sick bool) {
		w.Replace("n1", ruletest.Starting)
		w.Pass(ruletest.Pick(sick, 6*time.Minute, time.Minute))
	}, ruletest.Want{Sick: []string{"warning daemonset-short ns/agent"}})
}
