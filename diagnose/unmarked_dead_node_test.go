package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestUnmarkedDeadNode(t *testing.T) {
	tellTwice(t, "unmarked-dead-node", "still Ready", func(w *world, sick bool) {
		w.noController, w.silent["n1"] = true, true
		w.status(watch.Leases, pick(sick, watch.Live, watch.Forbidden))
		w.pass(3 * time.Minute)
	})
}

func TestAnOldServersStampIsNoHeartbeat(t *testing.T) {
	for minor, dead := range map[int]bool{24: false, 25: true} {
		w := newWorld()
		w.see(watch.Observation{Server: &watch.Server{Minor: minor}})
		w.see(watch.Observation{Op: watch.Listed, Node: &watch.Node{Name: "old", Conditions: []watch.Condition{{Type: "Ready", Status: "True"}}}})
		w.see(watch.Observation{Op: watch.Listed, Lease: &watch.Lease{Node: "old", Seconds: 40, Renewed: w.now, Stored: w.now.Add(-time.Hour)}})
		w.pass(time.Second)
		if found := w.latest.About(watch.NodeRef("old")); (len(found) > 0) != dead {
			t.Errorf("1.%d: got%s", minor, list(found))
		}
	}
}
