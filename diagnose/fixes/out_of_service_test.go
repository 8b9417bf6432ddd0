package fixes_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestOutOfServiceIsForADeadNodeOnAServerThatKnowsTheTaint(t *testing.T) {
	w := ruletest.New()
	withheld(t, w, fixes.OutOfService, n1, "for a Ready node")
	w.Silence("n1", "n2")
	offered(t, w, fixes.OutOfService, n1, noPatch, "corrupts data unless the machine is off")
	w.Edit("n2", ruletest.Tainted(corev1.TaintNodeOutOfService))
	withheld(t, w, fixes.OutOfService, watch.NodeRef("n2"), "twice")
	w.Observe(watch.Observation{Server: &watch.Server{Minor: 25}})
	withheld(t, w, fixes.OutOfService, n1, "on 1.25")
}
