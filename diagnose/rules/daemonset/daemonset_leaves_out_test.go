package daemonset_test

import (
	"fmt"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

// selectGPUs has the agent select a label that all its nodes have.
func selectGPUs(w *ruletest.World) {
	for name := range w.Nodes {
		w.Edit(name, ruletest.Labelled("accelerator", "gpu"))
	}
	w.EditAgent(func(d *watch.DaemonSet) { d.Selector = map[string]string{"accelerator": "gpu"} })
	w.Pass(time.Minute)
}

func withoutGPU(n *watch.Node) { delete(n.Labels, "accelerator") }

func TestDaemonSetLeavesOut(t *testing.T) {
	says := "it no longer runs on 2 nodes: the label accelerator=gpu is missing"
	ruletest.CheckSickAndHealthy(t, "daemonset-leaves-out", says, func(w *ruletest.World, sick bool) {
		selectGPUs(w)
		for _, node := range []string{"n1", "n2"} {
			if !sick { // An autoscaler takes its labels off a node that it removes.
				w.Edit(node, ruletest.Tainted("ToBeDeletedByClusterAutoscaler"))
			}
			w.Edit(node, withoutGPU)
			w.DeletePod(node)
		}
		w.Pass(10 * time.Second)
	}, ruletest.Want{Sick: []string{"warning daemonset-leaves-out ns/agent"}})
}

func TestATaintOnAFewOfAPoolIsToldAndOneOnAWholePoolIsNot(t *testing.T) {
	says := "it leaves out 2 nodes, though it runs on 6 alike: the taint team:NoSchedule, set by terraform"
	ruletest.CheckSickAndHealthy(t, "daemonset-leaves-out", says, func(w *ruletest.World, sick bool) {
		for name := range w.Nodes {
			w.Edit(name, ruletest.Labelled("pool", "web"))
		}
		for i := range 2 {
			w.Join(fmt.Sprint("new", i), ruletest.Labelled("pool", ruletest.Pick(sick, "web", "batch")),
				ruletest.Tainted("team"), func(n *watch.Node) { n.Tainter = "terraform" })
		}
		w.Pass(16 * time.Minute)
	}, ruletest.Want{Sick: []string{"warning daemonset-leaves-out ns/agent"}})
}

func TestNarrowingADaemonSetItselfIsNoLoss(t *testing.T) {
	w := ruletest.New()
	for _, node := range []string{"n1", "n2"} {
		w.Edit(node, ruletest.Labelled("accelerator", "gpu"))
	}
	w.Roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"accelerator": "gpu"} })
	for _, node := range []string{"n3", "n4", "n5", "n6"} {
		w.DeletePod(node)
	}
	w.Replace("n1")
	w.Replace("n2")
	w.Pass(10 * time.Minute)
	w.CheckNoAlarms(t)
}

func TestALabelWithAnotherValueIsAnOptOutUnlessItIsATypo(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "daemonset-leaves-out", `accelerator is "GPU"`, func(w *ruletest.World, sick bool) {
		selectGPUs(w)
		w.Edit("n1", ruletest.Labelled("accelerator", ruletest.Pick(sick, "GPU", "paused-for-driver-upgrade")))
		w.DeletePod("n1")
		w.Pass(10 * time.Second)
	}, ruletest.Want{Sick: []string{"warning daemonset-leaves-out ns/agent"}})
}

func TestALabelThatIsGoneForOnlySecondsRaisesNoAlarm(t *testing.T) {
	w := ruletest.New()
	selectGPUs(w)
	w.Edit("n1", withoutGPU)
	w.DeletePod("n1")
	w.Pass(5 * time.Second)
	w.CheckNoAlarms(t)
}
