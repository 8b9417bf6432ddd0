package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestCreateRefused(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "create-refused", "service account x", func(w *ruletest.World, sick bool) {
		w.DeletePod("n1")
		w.RefusePods(`Error creating: pods "agent-" is forbidden: error looking up service account ns/x: serviceaccount ` +
			`"x" not found`)
		w.Now = w.Now.Add(5 * time.Second)
		if !sick {
			w.Replace("n1")
			w.DeletePod("n2")
		}
	}, ruletest.Want{Sick: []string{
		"warning create-refused ns/agent",
		"  warning daemonset-short ns/agent",
	}})
}
