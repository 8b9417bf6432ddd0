package node_test

import (
	"fmt"
	"strings"
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeSilent(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-silent", "Unknown for", func(w *ruletest.World, sick bool) {
		w.Edit("n1",
			ruletest.Tainted(ruletest.Pick(sick, "cloud.google.com/gke-preemptible", "ToBeDeletedByClusterAutoscaler")))
		w.Silence("n1")
	}, ruletest.Want{Sick: []string{
		"critical node-silent n1",
		"  warning pods-ready-on-down-node n1",
		"  warning daemonset-short ns/agent",
	}})
}

func TestASilentNodeListsWhatWasChecked(t *testing.T) {
	w := ruletest.New()
	w.Status(watch.CSRs, watch.Forbidden)
	w.Observe(watch.Observation{Log: &watch.Log{Node: "n1", Lines: 40}})
	w.Silence("n1")
	got := fmt.Sprint(w.Latest.Findings[0].Checks)
	for _, want := range []string{
		"5 of the other 5 are Ready", "not checked: certificatesigningrequests forbidden", "--v=6", "no statistics",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestNoExcuseCoversAWorkloadThatIsDown(t *testing.T) {
	excuses := map[string]func(*ruletest.World){
		"cordon":     func(w *ruletest.World) { w.Edit("n1", ruletest.Cordoned(true)) },
		"autoscaler": func(w *ruletest.World) { w.Edit("n1", ruletest.Tainted("ToBeDeletedByClusterAutoscaler")) },
		"provider":   func(w *ruletest.World) { w.Condition("n1", "MaintenanceInProgress", "True", "") },
	}
	for name, excuse := range excuses {
		t.Run(name, func(t *testing.T) {
			for _, replicas := range [][]string{{"n1"}, {"n1", "n2"}} {
				w := ruletest.New()
				for _, node := range replicas {
					w.App("db", node, ruletest.Stateful)
				}
				excuse(w)
				w.Silence("n1")
				if len(replicas) == 1 {
					w.CheckOnlyRoot(t, "node-silent", "silent")
				} else {
					w.CheckNoAlarms(t)
				}
			}
		})
	}
}

func TestMaintenanceThatIsOnlyPlannedExcusesNoOutage(t *testing.T) {
	w := ruletest.New()
	w.Condition("n1", "MaintenancePlanned", "True", "next month")
	w.Silence("n1")
	w.CheckOnlyRoot(t, "node-silent", "silent")
}
