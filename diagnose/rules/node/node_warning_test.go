package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestNodeWarning(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-warning", "table full, dropping packet", func(w *ruletest.World, sick bool) {
		w.Report("n1", "kernel-monitor", "ConntrackFull", "nf_conntrack: table full, dropping packet",
			ruletest.Pick(sick, 9, 1))
		w.Report("n2", "kernel-monitor", "OOMKilling", "Memory cgroup out of memory: Killed process 7 (java)", 9)
		w.Report("n3", "systemd-monitor", "KubeletStart", "Started Kubernetes kubelet.", 3)
	}, ruletest.Want{Sick: []string{"warning node-warning n1"}})
}

func TestAWarningThatMostWorkingNodesHaveIsNoAlarm(t *testing.T) {
	w := ruletest.New()
	for node := range w.Nodes {
		w.Report(node, "custom-plugin-monitor", "NTPIsDown", "ntpd is not running", 20)
	}
	w.Pass(time.Minute)
	w.CheckNoAlarms(t)
}

func TestADetectorThatReportsAChangeIsNoAlarm(t *testing.T) {
	w := ruletest.New()
	w.Report("n1", "sysctl-monitor", "NodeSysctlChange", `{"unmanaged": {}}`, 9)
	w.Pass(time.Minute)
	w.CheckNoAlarms(t)
}
