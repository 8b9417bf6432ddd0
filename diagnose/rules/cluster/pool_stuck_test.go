package cluster_test

import (
	"fmt"
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch/source"
)

func TestPoolStuck(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "pool-stuck", "pool worker cannot update: parsing Ignition config failed",
		func(w *ruletest.World, sick bool) {
			w.SetObjectJSON(source.Pools.Source, fmt.Sprintf(`{"metadata": {"name": "worker"}, "spec": {"paused": true},
			"status": {"machineCount": 3, "conditions": [
				{"type": "RenderDegraded", "status": %q, "message": "parsing Ignition config failed"}]}}`,
				ruletest.Pick(sick, "True", "False")))
		}, ruletest.Want{Sick: []string{"warning pool-stuck cluster"}})
}
