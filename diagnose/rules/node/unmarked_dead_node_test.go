package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestUnmarkedDeadNode(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "unmarked-dead-node", "still Ready", func(w *ruletest.World, sick bool) {
		w.NoController = true
		w.Silent["n1"] = true
		w.Status(watch.Leases, ruletest.Pick(sick, watch.Live, watch.Forbidden))
		w.Pass(3 * time.Minute)
	}, ruletest.Want{Sick: []string{"critical unmarked-dead-node n1"}})
}

func TestAnOldServersStampIsNoHeartbeat(t *testing.T) {
	for minor, dead := range map[int]bool{24: false, 25: true} {
		w := ruletest.New()
		w.Observe(watch.Observation{Server: &watch.Server{Minor: minor}})
		w.Observe(watch.Observation{
			Op: watch.Listed, Node: &watch.Node{Name: "old", Conditions: []watch.Condition{{Type: "Ready", Status: "True"}}},
		})
		w.Observe(watch.Observation{
			Op: watch.Listed, Lease: &watch.Lease{Node: "old", Seconds: 40, Renewed: w.Now, Stored: w.Now.Add(-time.Hour)},
		})
		w.Pass(time.Second)
		if found := w.Latest.FindingsAbout(watch.NodeRef("old")); (len(found) > 0) != dead {
			t.Errorf("1.%d: got%s", minor, ruletest.List(found))
		}
	}
}

func TestTheControllerManagersLeaseSettlesTheDoubt(t *testing.T) {
	for _, running := range []bool{true, false} {
		w := ruletest.New()
		w.NoController = true
		w.Silent["n1"] = true
		w.RenewLeaderLease(source.ControllerManager.Source)
		for range 6 {
			if w.Pass(30 * time.Second); running {
				w.RenewLeaderLease(source.ControllerManager.Source)
			}
		}
		if running {
			w.CheckOnlyRoot(t, "unmarked-dead-node", "or the grace is longer than assumed")
		} else {
			w.CheckOnlyRoot(t, "leader-missing", "no controller manager has been running for 3m")
		}
	}
}
