package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

// The look-alike is an outlook that has not been renewed. Which disks are in one is tested against a real Prometheus.
func TestDiskFilling(t *testing.T) {
	story := func(w *ruletest.World, sick bool) {
		w.Observe(watch.Observation{DiskOutlook: &watch.DiskOutlook{At: w.Now, Disks: []watch.FillingDisk{
			{Node: "n1", Mount: "/var", Free: 36e9, BytesPerSecond: 2e6},
			{Node: "n1", Mount: "/", Free: 7.2e9, BytesPerSecond: 1e6},
		}}})
		w.Pass(ruletest.Pick(sick, time.Minute, 20*time.Minute))
	}
	ruletest.CheckSickAndHealthy(t, "disk-filling", "its filesystem / will be full in about 2h", story,
		ruletest.Want{Sick: []string{"warning disk-filling n1"}})
}
