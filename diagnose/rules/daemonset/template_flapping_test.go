package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestTemplateFlapping(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "template-flapping", "operator rewrote image", func(w *ruletest.World, sick bool) {
		for i := range uint16(5) {
			w.Roll(1 + ruletest.Pick(sick, i%2, i))
			w.Pass(20 * time.Second)
		}
	}, ruletest.Want{Sick: []string{"warning template-flapping ns/agent"}})
}

func TestOurOwnRollbacksAreNoFlapping(t *testing.T) {
	w := ruletest.New()
	for i := range 6 {
		w.Roll(uint16(1+i%2), func(d *watch.DaemonSet) { d.Writer = "kubevitals" })
		w.Pass(10 * time.Second)
	}
	w.CheckNoAlarms(t)
}
