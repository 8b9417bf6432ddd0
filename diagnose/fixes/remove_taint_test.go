package fixes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestOutOfServiceIsLiftedAsSoonAsTheNodeIsBackAndNotBefore(t *testing.T) {
	w := ruletest.New()
	w.Silence("n1")
	w.Edit("n1", ruletest.Tainted(corev1.TaintNodeOutOfService))
	withheld(t, w, fixes.RemoveTaint, n1, "while the node is silent")
	w.Revive("n1")
	first(t, w, fixes.RemoveTaint)
	plan := offered(t, w, fixes.RemoveTaint, n1, noPatch, "pods may land")
	guarded(t, plan, "")
	verifies(t, w, plan.Result, func() { w.Edit("n1", func(n *watch.Node) { n.Taints = nil }) })
}

func TestAStartUpTaintIsLiftedOnlyWithTheName(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", ruletest.Tainted("example.com/not-ready"))
	w.Pass(11 * time.Minute)
	guarded(t, offered(t, w, fixes.RemoveTaint, n1, noPatch, "pods may land"), "has not reported")
}
