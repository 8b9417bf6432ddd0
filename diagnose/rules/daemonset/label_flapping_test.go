package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestLabelFlapping(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "label-flapping", "role=ingress", func(w *ruletest.World, sick bool) {
		w.Roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
		key := ruletest.Pick(sick, "role", "unrelated")
		for range 3 {
			w.Edit("n1", func(n *watch.Node) { delete(n.Labels, key) })
			w.Edit("n1", ruletest.Labelled(key, "ingress"))
			w.Replace("n1")
			w.Pass(10 * time.Second)
		}
	}, ruletest.Want{Sick: []string{"warning label-flapping ns/agent"}})
}

func TestAFlappingLabelIsALossOnlyOnceItStaysAway(t *testing.T) {
	w := ruletest.New()
	w.Roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
	takeAway := func() {
		w.Edit("n1", func(n *watch.Node) { delete(n.Labels, "role") })
		w.DeletePod("n1")
		w.Pass(5 * time.Second)
	}
	for range 3 {
		takeAway()
		w.Edit("n1", ruletest.Labelled("role", "ingress"))
		w.Replace("n1")
		w.Pass(5 * time.Second)
	}
	takeAway()
	w.CheckOnlyRoot(t, "label-flapping", "role=ingress")
	w.Pass(time.Minute)
	w.CheckOnlyRoot(t, "daemonset-leaves-out", "role=ingress is missing")
}
