package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestKubeletDown(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "kubelet-down",
		"the machine is up, and its kubelet is not running", func(w *ruletest.World, sick bool) {
			w.Edit("n1", ruletest.Cordoned(!sick))
			w.Fail(watch.PortClosed, watch.Answered)
		}, ruletest.Want{Sick: []string{
			"critical kubelet-down n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		}})
}

func TestASlowRestartOfTheKubeletRaisesNoAlarm(t *testing.T) {
	w := ruletest.New()
	w.Silent["n1"] = true
	w.Pass(12 * time.Second)
	w.Probe("n1", watch.PortClosed)
	w.Probe("n2", watch.Answered)
	w.Pass(15 * time.Second)
	if first := w.Latest.Findings[0]; first.Rule != "kubelet-down" {
		t.Errorf("got%s", ruletest.List(w.Latest.Findings))
	}
	w.Probe("n1", watch.Answered)
	w.Pass(5 * time.Second)
	w.Revive("n1")
	if alarms := w.Alarms(); len(alarms) > 0 {
		t.Errorf("got%s", ruletest.List(alarms))
	}
}
