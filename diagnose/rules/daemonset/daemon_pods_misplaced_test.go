package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestDaemonPodsMisplaced(t *testing.T) {
	says := "it still runs on n1, where it no longer should"
	ruletest.CheckSickAndHealthy(t, "daemon-pods-misplaced", says, func(w *ruletest.World, sick bool) {
		selectGPUs(w)
		if sick {
			w.Edit("n1", withoutGPU)
		} else { // This taint lets running pods stay.
			w.Edit("n1", ruletest.Tainted("team"))
		}
		w.Pass(3 * time.Minute)
		if !sick {
			ruletest.Compare(t, w.Latest.Findings, "info daemon-pods-misplaced ns/agent")
		}
	}, ruletest.Want{Sick: []string{"warning daemon-pods-misplaced ns/agent"}})
}
