package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestUnmarkedDeadNode(t *testing.T) {
	ruletest.TellTwice(t, "unmarked-dead-node", "still Ready", func(w *ruletest.World, sick bool) {
		w.NoController = true
		w.Silent["n1"] = true
		w.Status(watch.Leases, ruletest.Pick(sick, watch.Live, watch.Forbidden))
		w.Pass(3 * time.Minute)
	}, ruletest.Want{Sick: []string{"critical unmarked-dead-node n1"}})
}

func TestAnOldServersStampIsNoHeartbeat(t *testing.T) {
	for minor, dead := range map[int]bool{24: false, 25: true} {
		w := ruletest.New()
		w.See(watch.Observation{Server: &watch.Server{Minor: minor}})
		w.See(watch.Observation{
			Op: watch.Listed, Node: &watch.Node{Name: "old", Conditions: []watch.Condition{{Type: "Ready", Status: "True"}}},
		})
		w.See(watch.Observation{
			Op: watch.Listed, Lease: &watch.Lease{Node: "old", Seconds: 40, Renewed: w.Now, Stored: w.Now.Add(-time.Hour)},
		})
		w.Pass(time.Second)
		if found := w.Latest.About(watch.NodeRef("old")); (len(found) > 0) != dead {
			t.Errorf("1.%d: got%s", minor, ruletest.List(found))
		}
	}
}

func TestTheControllerManagersLeaseSettlesTheDoubt(t *testing.T) {
	for _, running := range []bool{true, false} {
		w := ruletest.New()
		w.NoController = true
		w.Silent["n1"] = true
		w.Lead(source.ControllerManager.Source)
		for range 6 {
			if w.Pass(30 * time.Second); running {
				w.Lead(source.ControllerManager.Source)
			}
		}
		if running {
			w.Leads(t, "unmarked-dead-node", "or the grace is longer than assumed")
		} else {
			w.Leads(t, "leader-missing", "no controller manager has been running for 3m")
		}
	}
}
