package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestPortConflict(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "port-conflict", "9100/TCP is held by pod other/big",
		func(w *ruletest.World, sick bool) {
			w.Neighbour("n1", func(p *watch.Pod) {
				p.Details = &watch.PodDetail{HostPorts: []watch.Port{{Number: 9100, Protocol: ruletest.Pick(sick, "TCP", "UDP")}}}
			})
			w.Replace("n1", ruletest.Unschedulable, func(p *watch.Pod) {
				p.Details.HostPorts = []watch.Port{{Number: 9100, Protocol: "TCP"}}
			})
			w.Pass(30 * time.Second)
		}, ruletest.Want{Sick: []string{
			"warning port-conflict ns/agent",
			"  warning daemonset-short ns/agent",
		}})
}
