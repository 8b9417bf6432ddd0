package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestOrphanLease(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "orphan-lease", "Node was deleted", func(w *ruletest.World, sick bool) {
		w.Remove("n1")
		w.Pass(10 * time.Second)
		w.Silent["n1"] = !sick
		w.Pass(15 * time.Second)
	}, ruletest.Want{Sick: []string{"critical orphan-lease n1"}})
}
