package node_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeRemoved(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-removed", "does not exist in the cloud provider",
		func(w *ruletest.World, sick bool) {
			if sick {
				w.Silence("n1")
				w.Event("n1", "DeletingNode", "Deleting node n1 because it does not exist in the cloud provider", 0)
			} else {
				w.Edit("n1", ruletest.Tainted("ToBeDeletedByClusterAutoscaler"))
				w.Silence("n1")
			}
			w.Remove("n1")
			w.Pass(time.Minute)
			if !sick && !strings.Contains(ruletest.List(w.Latest.Findings), "it was tainted ToBeDeletedByClusterAutoscaler") {
				t.Errorf("the reason is lost:%s", ruletest.List(w.Latest.Findings))
			}
		}, ruletest.Want{Sick: []string{"warning node-removed n1"}})
}

func TestANodeThatWasCordonedDrainedAndDeletedSaysSo(t *testing.T) {
	w := ruletest.New()
	pod := w.App("web", "n1")
	w.Edit("n1", ruletest.Cordoned(true), func(n *watch.Node) { n.Cordoner = "kubectl" })
	w.Pass(5 * time.Second)
	w.Evict(pod)
	w.Silence("n1")
	w.Remove("n1")
	w.Pass(time.Minute)
	w.CheckNoAlarms(t)
	text := ruletest.List(w.Latest.Findings)
	if !strings.Contains(text, "cordoned by kubectl, drained of 1 pod, and then deleted") {
		t.Error(text)
	}
}
