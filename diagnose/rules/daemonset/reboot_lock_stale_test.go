package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func lockReboots(w *ruletest.World, lock watch.RebootLock) {
	w.EditAgent(func(d *watch.DaemonSet) { d.RebootLocks = []watch.RebootLock{lock} })
}

func TestRebootLockStale(t *testing.T) {
	says := "held by n9, which no longer exists"
	ruletest.CheckSickAndHealthy(t, "reboot-lock-stale", says, func(w *ruletest.World, sick bool) {
		lockReboots(w, watch.RebootLock{Node: ruletest.Pick(sick, "n9", "n1"), Created: w.Now.Add(-time.Hour)})
	}, ruletest.Want{Sick: []string{"warning reboot-lock-stale ns/agent"}})
}

func TestALockThatHasLapsedHoldsNothing(t *testing.T) {
	says := "for 2d its lock has been held by n1"
	ruletest.CheckSickAndHealthy(t, "reboot-lock-stale", says, func(w *ruletest.World, sick bool) {
		ttl := ruletest.Pick(sick, 0, time.Hour)
		lockReboots(w, watch.RebootLock{Node: "n1", Created: w.Now.Add(-48 * time.Hour), TTL: ttl})
	}, ruletest.Want{Sick: []string{"warning reboot-lock-stale ns/agent"}})
}
