package apply

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
)

// spreads applies the fix, undoes it with kubectl, and makes it again with kubectl.
func (b *bench) spreads(id string) {
	b.Helper()
	before := b.state()
	plan := b.plan(b.awaitOffer(b.fluentd(), "", id))
	b.apply(plan, "Verified: 2 of 2 ready")
	b.undoByPasting()
	if b.state() != before {
		b.Errorf("undo left\n%s\nin place of\n%s", b.state(), before)
	}
	b.pastes(plan)
}

func TestCorrectSelectorStartsThePods(t *testing.T) {
	p := newPool(t, "typo")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2, func(_ int, n *corev1.Node) { n.Labels["purpose"] = "ingress" })
	p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector["purpose"] = "ingres" })
	b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
	b.spreads(fixes.CorrectSelector)
}

func TestAddTolerationStartsThePods(t *testing.T) {
	p := newPool(t, "tainted")
	p.needs("a DaemonSet controller that knows taints")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2, func(_ int, n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "db", Effect: "NoSchedule"}}
	})
	p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) {
		s.Tolerations = []corev1.Toleration{{Key: "own", Effect: "NoExecute", TolerationSeconds: new(int64(60))}}
	})
	b.until("only that taint is left", func(d *diagnose.Diagnosis) bool {
		return !slices.ContainsFunc([]string{"1", "2"}, func(suffix string) bool {
			n := d.Node(b.node(suffix).Name)
			return n == nil || n.Node == nil || len(n.Node.Taints) != 1
		})
	})
	b.spreads(fixes.AddToleration)
}

func TestEnableDaemonSetStartsThePods(t *testing.T) {
	p := newPool(t, "enable")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2)
	p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector[fixes.DisabledLabel] = "true" })
	b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
	b.spreads(fixes.EnableDaemonSet)
}

func TestUndoOfCorrectSelectorNeedsTheName(t *testing.T) {
	p := newPool(t, "undo-selector")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2, func(_ int, n *corev1.Node) { n.Labels["duty"] = "gateway" })
	p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector["duty"] = "gatewai" })
	b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.CorrectSelector)), "Verified: 2 of 2 ready")
	plan, err := b.Undo(t.Context(), "")
	if err != nil || strings.Contains(fmt.Sprint(plan.Effects), "at a time") {
		t.Fatal(err, plan)
	}
	b.says(plan.Effects, "deletes 2 pods at once")
	b.refuses(plan, "DaemonSet undo-selector/fluentd would be left with no ready pod")
}
