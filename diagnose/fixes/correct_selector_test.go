package fixes_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func selecting(edit func(*watch.DaemonSet)) *ruletest.World {
	w := ruletest.New()
	w.EditAgent(edit)
	for node := range w.Nodes {
		w.DeletePod(node)
	}
	w.Pass(2 * time.Minute)
	return w
}

func TestCorrectSelectorMendsTheSelectorOrTheAffinity(t *testing.T) {
	w := selecting(func(d *watch.DaemonSet) { d.Selector = map[string]string{"rolle": "ingress"} })
	plan := offered(t, w, fixes.CorrectSelector, agent,
		`{"spec":{"template":{"spec":{"nodeSelector":{"role":"ingress","rolle":null}}}}}`, "on 6 nodes")
	verifies(t, w, plan.Result, func() {
		w.Roll(2, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
		w.ReplaceAll()
	})

	w = selecting(func(d *watch.DaemonSet) {
		d.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "role", Operator: "In", Values: []string{"ingres"}}},
		}}}
	})
	plan = planFor(w, fixes.CorrectSelector, agent)
	if plan == nil || !strings.Contains(plan.Offer.Command, `["ingress"]`) {
		t.Errorf("got %+v", plan)
	}

	w = selecting(func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingres", "gpu": "yes"} })
	withheld(t, w, fixes.CorrectSelector, agent, "where it would still select no node")
}
