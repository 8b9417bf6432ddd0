package cluster_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNoPodRange(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "no-pod-range", "pod range is used up: new has no podCIDR",
		func(w *ruletest.World, sick bool) {
			w.EditAgent(ruletest.NetworkPlugin)
			for name := range w.Nodes {
				w.Edit(name, func(n *watch.Node) { n.PodCIDR = "10.0.0.0/24" })
			}
			w.Join("new", w.WithCondition("Ready", "False", ruletest.NoCNI))
			w.Replace("new", ruletest.Starting)
			if w.Pass(time.Minute); sick {
				w.Event("new", "CIDRNotAvailable", "Node new status is now: CIDRNotAvailable", 0)
				w.Update("new", ruletest.Crashing)
			} else { // its plugin needs none
				w.Update("new", ruletest.Running)
				w.Condition("new", "Ready", "True", "")
			}
			w.Pass(25 * time.Minute)
		}, ruletest.Want{Sick: []string{
			"critical no-pod-range cluster", "  critical daemon-pod-crashing ns/agent",
			"    critical daemonset-short ns/agent", "      critical node-not-ready new",
		}})
}
