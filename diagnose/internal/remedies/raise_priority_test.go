package remedies_test

import (
	"testing"

	"kubevitals/diagnose/internal/remedies"
	"kubevitals/diagnose/internal/ruletest"
)

func TestRaisePriorityIsOfferedWhereTheClassCanBeHad(t *testing.T) {
	w := full(func(*ruletest.World) {})
	offered(t, w, remedies.RaisePriority, agent,
		`{"spec":{"template":{"spec":{"priorityClassName":"system-node-critical"}}}}`, "deletes other pods")
	onServer(w, 16)
	withheld(t, w, remedies.RaisePriority, agent, "outside kube-system on 1.16")
}
