package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func rebooted(n *watch.Node) { n.Identity.BootID += "-again" }

// comeBack ends n1's silence with a new boot.
func comeBack(w *ruletest.World) {
	w.Silent["n1"] = false
	w.Edit("n1", rebooted, w.WithCondition("Ready", "True", ""))
	w.Pass(15 * time.Second)
}

func TestNodeRebooted(t *testing.T) {
	const says = "with no cordon or shutdown before it"
	// So quickly that it never turns Unknown.
	ruletest.CheckSickAndHealthy(t, "node-rebooted", says, func(w *ruletest.World, sick bool) {
		w.Pass(2 * time.Minute)
		w.Edit("n1", ruletest.Cordoned(!sick))
		w.Edit("n1", rebooted)
	}, ruletest.Want{Sick: []string{"warning node-rebooted n1"}})
	// It is uncordoned before it is back.
	ruletest.CheckSickAndHealthy(t, "node-rebooted", says, func(w *ruletest.World, sick bool) {
		w.Edit("n1", ruletest.Cordoned(!sick))
		w.Silence("n1")
		w.Edit("n1", ruletest.Cordoned(sick))
		comeBack(w)
	}, ruletest.Want{Sick: []string{"warning node-rebooted n1"}})
	// Before we came.
	ruletest.CheckSickAndHealthy(t, "node-rebooted", says, func(w *ruletest.World, sick bool) {
		w.Event("n1", "NodeNotSchedulable", "", 9*time.Minute)
		w.Event("n1", "Rebooted", "", 5*time.Minute)
		w.Event("n1", "NodeSchedulable", "", ruletest.Pick(sick, 8*time.Minute, 4*time.Minute))
	}, ruletest.Want{Sick: []string{"warning node-rebooted n1"}})
	// The operator reboots a machine whose kubelet froze.
	ruletest.CheckSickAndHealthy(t, "node-rebooted", says, func(w *ruletest.World, sick bool) {
		w.Fail(ruletest.Pick(sick, watch.NoMachine, watch.NoHandshake), watch.Answered)
		w.Pass(10 * time.Minute)
		comeBack(w)
	}, ruletest.Want{
		Sick: []string{"warning node-rebooted n1"},
		Lookalike: []string{
			"critical kubelet-frozen n1",
			"  critical node-silent n1",
			"    warning heartbeat-late n1",
			"    warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
	})
}

func TestAResetIsTheCauseOfItsOwnOutageOnly(t *testing.T) {
	w := ruletest.New()
	w.Observe(watch.Observation{Sample: &watch.Sample{Node: "n1", At: w.Now, CPUWait: 99}})
	w.Fail(watch.NoMachine, watch.Answered)
	w.Probe("n1", watch.PortClosed)
	w.Pass(10 * time.Second)
	comeBack(w)
	w.CheckOnlyRoot(t, "node-rebooted", "rebooted")
	for _, f := range w.Alarms() {
		if f.Cause == "" && f.Rule != "node-rebooted" {
			t.Errorf("the report has%s", ruletest.List(w.Alarms()))
		}
	}
	w.Pass(3 * time.Minute)
	w.Fail(watch.PortClosed, watch.Answered)
	if first := w.Latest.Findings[0]; first.Rule != "kubelet-down" {
		t.Errorf("got%s", ruletest.List(w.Latest.Findings))
	}
}
