package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

// The look-alike is a node that is about to be removed. Which disks are in one is tested against a real Prometheus.
func TestDiskFilling(t *testing.T) {
	story := func(w *ruletest.World, sick bool) {
		if !sick {
			w.Edit("n1", ruletest.Tainted("ToBeDeletedByClusterAutoscaler"))
		}
		w.Observe(watch.Observation{DiskOutlook: &watch.DiskOutlook{At: w.Now, Disks: []watch.FillingDisk{
			{Node: "n1", Mount: "/var", Free: 36e9, BytesPerSecond: 2e6},
			{Node: "n1", Mount: "/", Free: 7.2e9, BytesPerSecond: 1e6},
		}}})
		w.Pass(time.Minute)
	}
	ruletest.CheckSickAndHealthy(t, "disk-filling", "its filesystem / will be full in about 2h", story,
		ruletest.Want{Sick: []string{"warning disk-filling n1"}})
}
