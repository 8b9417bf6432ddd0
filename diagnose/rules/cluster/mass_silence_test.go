package cluster_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestMassSilence(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "mass-silence", "zone=b", func(w *ruletest.World, sick bool) {
		for _, name := range []string{"n1", "n2", "n3"} {
			w.Edit(name, ruletest.Labelled("zone", "b"))
			w.Silent[name] = true
			w.Pass(ruletest.Pick(sick, time.Second, 2*time.Minute))
		}
		w.Pass(time.Minute)
	}, ruletest.Want{
		Sick: []string{
			"critical mass-silence cluster",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"  critical node-silent n2",
			"    warning pods-ready-on-down-node n2",
			"  critical node-silent n3",
			"    warning pods-ready-on-down-node n3",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1",
			"  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
			"critical node-silent n2",
			"  warning pods-ready-on-down-node n2",
			"  warning heartbeat-late n2",
			"critical node-silent n3",
			"  warning pods-ready-on-down-node n3",
			"  warning heartbeat-late n3",
		},
	})
}
