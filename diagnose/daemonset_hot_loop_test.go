package diagnose

import (
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestDaemonSetHotLoop(t *testing.T) {
	tellTwice(t, "daemonset-hot-loop", "on 1 node", func(w *world, sick bool) { churn(w, sick, "n1") })
}

func TestALoopSaysHowLongItHasRun(t *testing.T) {
	w := newWorld()
	w.see(watch.Observation{Op: watch.Listed, Event: &watch.Event{Object: w.agent.Ref(), Reason: "FailedDaemonPod", First: w.now.Add(-49 * time.Hour), Last: w.now}})
	churn(w, true, "n1")
	if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "for at least 2d") || f.Figures["podsCreated"] != 8 {
		t.Errorf("got %s, %v", f.Summary, f.Figures)
	}
}
