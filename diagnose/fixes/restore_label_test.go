package fixes_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestALostLabelIsPutBack(t *testing.T) {
	w := ruletest.New()
	w.EditAgent(func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
	withheld(t, w, fixes.RestoreLabel, agent, "while every node has the label")
	w.Pass(time.Minute)
	w.Edit("n1", func(n *watch.Node) { delete(n.Labels, "role") })
	w.DeletePod("n1")
	w.Pass(10 * time.Second)
	first(t, w, fixes.RestoreLabel)
	plan := offered(t, w, fixes.RestoreLabel, agent, `{"metadata":{"labels":{"role":"ingress"}}}`, "its pod starts on")
	verifies(t, w, plan.Result, func() {
		w.Edit("n1", ruletest.Labelled("role", "ingress"))
		w.Replace("n1")
	})
}
