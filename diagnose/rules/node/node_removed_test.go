package node_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestNodeRemoved(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-removed", "does not exist in the cloud provider",
		func(w *ruletest.World, sick bool) {
			if sick {
				w.Silence("n1")
				w.Event("n1", "DeletingNode", "Deleting node n1 because it does not exist in the cloud provider", 0)
			} else {
				w.Edit("n1", ruletest.Tainted("ToBeDeletedByClusterAutoscaler"))
				w.Silence("n1")
			}
			w.Remove("n1")
			w.Pass(time.Minute)
			if !sick && !strings.Contains(ruletest.List(w.Latest.Findings), "it was tainted ToBeDeletedByClusterAutoscaler") {
				t.Errorf("the reason is lost:%s", ruletest.List(w.Latest.Findings))
			}
		}, ruletest.Want{Sick: []string{"warning node-removed n1"}})
}
