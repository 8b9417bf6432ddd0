package fixes_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestAddTolerationKeepsTheOthersAndToleratesNoMoreThanItMust(t *testing.T) {
	w := ruletest.New()
	withheld(t, w, fixes.AddToleration, agent, "with no taint")
	w.EditAgent(func(d *watch.DaemonSet) { d.Tolerations = []corev1.Toleration{{Key: "own", Operator: "Exists"}} })
	for node, taint := range map[string]corev1.Taint{
		"n1": {Key: "dedicated", Value: "db", Effect: "NoSchedule"},
		"n2": {Key: "ToBeDeletedByClusterAutoscaler", Effect: "NoSchedule"},
		"n3": {Key: "ToBeDeletedByClusterAutoscaler", Effect: "NoSchedule"},
	} {
		w.Edit(node, func(n *watch.Node) { n.Taints = []corev1.Taint{taint} })
		w.DeletePod(node)
	}
	plan := offered(t, w, fixes.AddToleration, agent, `{"spec":{"template":{"spec":{"tolerations":[`+
		`{"key":"own","operator":"Exists"},{"key":"dedicated","operator":"Equal","value":"db","effect":"NoSchedule"}]}}}}`,
		"starts its pod on 1 node (n1)\nrestarts 3 pods")
	guarded(t, plan, "")
	w.Edit("n1", ruletest.Labelled("node-role.kubernetes.io/control-plane", ""))
	guarded(t, planFor(w, fixes.AddToleration, agent), "control plane")
}
