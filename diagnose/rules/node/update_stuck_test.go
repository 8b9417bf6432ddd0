package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestUpdateStuck(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "update-stuck", `content mismatch for file "/etc/chrony.conf"`,
		func(w *ruletest.World, sick bool) {
			update := &watch.Update{State: "Working"}
			if sick {
				update = &watch.Update{State: "Degraded", Reason: "unexpected on-disk state validating against " +
					`rendered-worker-0123456789abcdef0123456789abcdef: content mismatch for file "/etc/chrony.conf"`}
			}
			w.Edit("n1", ruletest.Cordoned(true), func(n *watch.Node) { n.MachineConfigUpdate = update })
			w.Pass(8 * time.Minute)
		}, ruletest.Want{Sick: []string{"warning update-stuck n1"}})
}
