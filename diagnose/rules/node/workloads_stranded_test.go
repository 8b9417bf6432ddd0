package node_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

func TestWorkloadsStranded(t *testing.T) {
	const says = "no ready pod is left of StatefulSet apps/db, ReplicaSet apps/api; 1 other workload lost pods; " +
		"eviction in 4m59s"
	ruletest.CheckSickAndHealthy(t, "workloads-stranded", says, func(w *ruletest.World, sick bool) {
		node := ruletest.Pick(sick, "n1", "n3")
		w.App("web", node)
		w.App("web", "n2")
		w.App("api", node)
		w.App("db", node, ruletest.Stateful)
		// A node whose pods were all replaced costs nothing more.
		w.App("moved", "n1", ruletest.Terminating)
		w.App("moved", "n2")
		w.Silence("n1")
		w.Edit("n1", func(n *watch.Node) {
			added := &metav1.Time{Time: w.Now}
			n.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: "NoExecute", TimeAdded: added}}
		})
	}, ruletest.Want{
		Sick: []string{
			"critical node-silent n1", "  critical workloads-stranded n1", "  warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1", "  warning pods-ready-on-down-node n1", "  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
		},
	})
}

func TestAWorkloadsCountCoversEverySilentNode(t *testing.T) {
	w := ruletest.New()
	for _, node := range []string{"n1", "n2", "n3"} {
		w.App("web", node)
	}
	w.Silence("n1")
	w.Silence("n2")
	w.Pass(time.Minute)
	losses := workload.LossesOn(w.Latest.Snapshot, "n1")
	if len(losses) != 1 || losses[0].Availability() != "1 of 3 ready" {
		t.Errorf("got %+v", losses)
	}
}
