package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestRaisePriorityIsOfferedWhereTheClassCanBeHad(t *testing.T) {
	w := full(func(*ruletest.World) {})
	offered(t, w, fixes.RaisePriority, agent,
		`{"spec":{"template":{"spec":{"priorityClassName":"system-node-critical"}}}}`, "deletes other pods")
	onServer(w, 16)
	withheld(t, w, fixes.RaisePriority, agent, "outside kube-system on 1.16")
}
