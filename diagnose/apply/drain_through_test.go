package apply

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch/demo"
)

// newHeldDrain has the only pod of the Deployment solo on the first node, under a budget that needs it.
// The second and third node have a pod of web each, and the fourth is empty.
func newHeldDrain(t *testing.T, name string) *bench {
	p := newPool(t, name)
	b := newBench(t, p, demo.Scenario{})
	b.patience = time.Minute
	p.Pool(b.pool, 1)
	p.Deployment(b.pool, "solo", 1, requesting("2100m"))
	b.awaitReady("solo", 1)
	p.Budget(b.pool, "solo", 1)
	b.addNode("2")
	b.addNode("3")
	p.Deployment(b.pool, "web", 2, requesting("2100m"))
	b.awaitReady("web", 2)
	b.addNode("4", withCPU("16"))
	b.until("the budget has counted", func(d *diagnose.Diagnosis) bool {
		budgets := workload.BudgetsOf(d.Snapshot)[b.pool]
		return len(budgets) == 1 && budgets[0].Healthy == 1
	})
	return b
}

func (b *bench) drainWithSpares() *Plan {
	var offers []finding.Offer
	for _, suffix := range []string{"1", "2", "3"} {
		offer := b.awaitOffer(b.node(suffix), "", fixes.Drain)
		offer.ScalesUp = true
		offers = append(offers, offer)
	}
	return b.plan(offers...)
}

func (b *bench) checkReplicas(name string, want int32) {
	b.Helper()
	d, err := b.cluster.Client.AppsV1().Deployments(b.pool).Get(b.Context(), name, metav1.GetOptions{})
	if err != nil || *d.Spec.Replicas != want {
		b.Errorf("%s has %d replicas, want %d: %v", name, *d.Spec.Replicas, want, err)
	}
}

func TestANodeThatCannotFinishComesLastAndCanBeSkipped(t *testing.T) {
	b := newHeldDrain(t, "held-last")
	// The others' pods cannot land on it, so it need not be cordoned for their sake.
	b.cluster.Kubectl("taint", "node", b.node("1").Name, "dedicated=solo:NoSchedule")
	b.until("the taint shows", func(d *diagnose.Diagnosis) bool { return len(d.Node(b.node("1").Name).Node.Taints) > 0 })
	plan := b.drainOf("1", "2", "3")
	b.says(plan.DrainedNodes, `^\[held-last-2 held-last-3 held-last-1\]$`)
	b.says(plan.Scalable, "solo")
	out := b.applyOnce(t.Context(), plan, true, func(p Progress) {
		if p.Node == b.node("2").Name && b.cordoned("1") {
			t.Error("the node that cannot finish was cordoned before its turn")
		}
		if p.Node == b.node("1").Name && strings.Contains(p.Text, "waiting") {
			plan.Skip(p.Node)
		}
	})
	b.says(out.Text, "2 nodes are cordoned, and their pods have left.*skipped, and not drained: held-last-1")
	if b.staying("1") != 1 || b.staying("2")+b.staying("3") > 0 {
		t.Error("only the skipped node should have its pod")
	}
}

func TestANodeThatComesLastIsClosedToThePodsOfTheOthers(t *testing.T) {
	b := newHeldDrain(t, "held-open")
	plan := b.drainOf("1", "2")
	out := b.applyOnce(t.Context(), plan, true, func(p Progress) {
		if p.Node == b.node("2").Name && !b.cordoned("1") {
			t.Error("the pods of the node before it could land there, and would stay")
		}
		if p.Node == b.node("1").Name {
			plan.Skip(p.Node)
		}
	})
	b.says(out.Text, "skipped, and not drained: held-open-1")
}

func TestASpareReplicaLetsADrainPastItsBudget(t *testing.T) {
	b := newHeldDrain(t, "spare")
	plan := b.drainWithSpares()
	b.says(plan.Effects, "scales Deployment spare/solo from 1 to 2")
	b.says(plan.Forecast.Verdict(), "^it would finish")
	b.apply(plan, "Verified")
	b.checkReplicas("solo", 1)
	if left := b.awaitReady("solo", 1)[0].Node; left != b.node("4").Name {
		t.Errorf("solo runs on %s", left)
	}
}

func TestASpareReplicaGoesWhenTheDrainIsStopped(t *testing.T) {
	b := newHeldDrain(t, "spare-stopped")
	b.when(b.drainWithSpares(), "evict", func(stop func()) {
		b.checkReplicas("solo", 2)
		stop()
	})
	b.checkReplicas("solo", 1)
}

func TestAColleaguesScalingIsNotTakenBack(t *testing.T) {
	b := newHeldDrain(t, "spare-rescaled")
	b.when(b.drainWithSpares(), "evict", func(stop func()) {
		b.cluster.Kubectl("-n", b.pool, "scale", "deployment", "solo", "--replicas=3")
		stop()
	})
	b.checkReplicas("solo", 3)
}

func TestNoSpareIsOfferedAgainstAnAutoscaler(t *testing.T) {
	b := newHeldDrain(t, "spare-autoscaled")
	b.cluster.Kubectl("-n", b.pool, "autoscale", "deployment", "solo", "--min=1", "--max=1")
	plan := b.drainWithSpares()
	b.says(plan.Warnings, "the autoscaler solo would remove a spare")
	b.says(plan.Forecast.Verdict(), "cannot finish")
}
