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

func TestALoopEndsOnceTheKubeletAdmitsAPod(t *testing.T) {
	for reason, goesOn := range map[string]bool{"MatchNodeSelector": false, "Evicted": true} {
		w := newWorld()
		for range 4 {
			w.replace("n1", starting)
			w.update("n1", failed(reason))
			w.pass(30 * time.Second)
		}
		w.replace("n1")
		w.pass(10 * time.Second)
		if f := w.latest.Finding("daemonset-hot-loop/DaemonSet/ns/agent"); f == nil || f.Active() != goesOn {
			t.Errorf("after %s:%s", reason, list(w.latest.All()))
		}
	}
}
