package node_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeClosed(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-closed", "no DaemonSet of that name is left to remove it",
		func(w *ruletest.World, sick bool) {
			key := ruletest.Pick(sick, "node.cilium.io/agent-not-ready", "dedicated")
			w.Edit("n1", ruletest.Tainted(key))
			w.App("web", "", ruletest.Pending("1 node(s) had untolerated taint {"+key+": }"))
			w.Pass(25 * time.Minute)
		}, ruletest.Want{Sick: []string{"critical node-closed n1"}})
}

func TestATaintWaitsForTheDaemonSetThatItIsNamedAfter(t *testing.T) {
	w := ruletest.New()
	w.Observe(watch.Observation{Op: watch.Deleted, DaemonSet: w.Agent})
	w.EditAgent(func(d *watch.DaemonSet) {
		d.Name = "mesh"
		d.Tolerations = []corev1.Toleration{{Operator: "Exists"}}
	})
	for node := range w.Nodes {
		w.Replace(node, func(p *watch.Pod) { p.OwnerName = "mesh" })
	}
	w.Edit("n1", ruletest.Tainted("mesh.example.org/agent-not-ready"))
	w.Update("n1", ruletest.Crashing)
	w.Pass(11 * time.Minute)
	ruletest.Compare(t, w.Latest.Findings, "critical daemon-pod-crashing ns/mesh", "  critical daemonset-short ns/mesh",
		"    warning node-closed n1")
}

func TestOurOwnMarksAreNotForgotten(t *testing.T) {
	for says, mark := range map[string]func(*watch.Node){
		"its machine is back": ruletest.Tainted(corev1.TaintNodeOutOfService),
		"still cordoned by kubevitals": func(n *watch.Node) {
			n.Unschedulable = true
			n.Cordoner = "kubevitals"
		},
	} {
		w := ruletest.New()
		w.Silence("n1")
		w.Edit("n1", mark)
		w.Revive("n1")
		w.Pass(31 * time.Minute)
		w.CheckOnlyRoot(t, "node-closed", says)
	}
}

func TestANodeThatRegisteredCordonedIsMeantToBe(t *testing.T) {
	w := ruletest.New()
	w.Join("master", w.WithCondition("Ready", "False", ruletest.NoCNI), func(n *watch.Node) {
		n.Unschedulable = true
		n.Cordoned = w.Now
	})
	w.Replace("master")
	w.Pass(30 * time.Second)
	w.Condition("master", "Ready", "True", "")
	w.Pass(2 * time.Hour)
	w.CheckNoAlarms(t)
}
