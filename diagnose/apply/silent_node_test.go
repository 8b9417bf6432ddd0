package apply

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
)

// deadNode kills the node of a workload's one pod, with another node to go to. It returns the first fix.
func deadNode(t *testing.T, p *testPool, create func(pool string), want string) (*bench, *fakenode.Kubelet, *Plan) {
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	create(b.pool)
	b.awaitReady("app", 1)
	p.Node(b.node("2").Name)
	k.Die()
	offer := b.awaitOffer(b.node("1"), "workloads-stranded", want)
	if first := b.Offers(b.Latest(), b.node("1"))[0]; first.ID != want {
		t.Errorf("%s comes first", first.ID)
	}
	return b, k, b.plan(offer)
}

func deadDatabase(t *testing.T, p *testPool) (*bench, *fakenode.Kubelet, *Plan) {
	fix := fixes.OutOfService
	if p.Minor < 26 {
		fix = fixes.ForceDeletePods
	}
	return deadNode(t, p, func(pool string) { p.StatefulSet(pool, "app", 1) }, fix)
}

func deadReplica(t *testing.T, p *testPool) (*bench, *fakenode.Kubelet, *Plan) {
	return deadNode(t, p, func(pool string) { p.Deployment(pool, "app", 1) }, fixes.ReschedulePods)
}

func TestOutOfServiceFreesPodsAndIsUndone(t *testing.T) {
	p := newPool(t, "off")
	p.needs("the controllers that act on taints")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	p.Pod(b.pool, "database", k.Name)
	k.Die()
	b.awaitOffer(b.node("1"), "node-silent", fixes.Cordon)
	if p.Minor < 26 {
		if slices.ContainsFunc(b.Offers(b.Latest(), b.node("1")), func(o finding.Offer) bool {
			return o.ID == fixes.OutOfService
		}) {
			t.Error("out-of-service is offered where it does nothing")
		}
		return
	}
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.OutOfService))
	if !strings.Contains(fmt.Sprint(plan.ReasonsToTypeName), "powered off") {
		t.Errorf("guards %q", plan.ReasonsToTypeName)
	}
	out := b.apply(plan, "Verified: off-1 is out of service, with 0 pods")
	b.undo()
	if strings.Contains(fmt.Sprint(k.StoredNode().Spec.Taints), "out-of-service") ||
		!strings.Contains(fmt.Sprint(k.StoredNode().Spec.Taints), "unreachable") {
		t.Errorf("undo left %v", k.StoredNode().Spec.Taints)
	}
	entries, _ := b.UndoLog.Entries()
	if redo, err := b.Undo(t.Context(), entries[0].ID); err != nil || len(redo.ReasonsToTypeName) == 0 ||
		entries[0].Undoes != out.ID {
		t.Errorf("undoing the undo needs no name: %v", err)
	}
}

func TestFencingMovesAStatefulSet(t *testing.T) {
	p := newPool(t, "stateful")
	b, k, plan := deadDatabase(t, p)
	for _, guard := range plan.ReasonsToTypeName {
		b.says(b.plan(b.awaitOffer(b.node("1"), "", fixes.DeleteNode)).ReasonsToTypeName, regexp.QuoteMeta(guard))
	}
	b.says(plan.ReasonsToTypeName, "powered off")
	b.apply(plan, "Verified: .*StatefulSet stateful/app is ready again")
	if pod := b.awaitReady("app", 1)[0]; pod.Node != b.node("2").Name {
		t.Errorf("it runs on %s", pod.Node)
	}
	k.Resume()
	if p.Minor >= 26 {
		b.apply(b.plan(b.awaitOffer(b.node("1"), "node-closed", fixes.RemoveTaint)), "Verified")
		b.says(b.undo().ReasonsToTypeName, "NoExecute taint evicts")
	}
}

// Its successor tolerates the dead node too, so only deleting the Node gets it elsewhere.
func TestDeleteNodeMovesAPodThatToleratesEverything(t *testing.T) {
	p := newPool(t, "tolerant")
	b, _, plan := deadNode(t, p, func(pool string) {
		p.StatefulSet(pool, "app", 1, func(s *corev1.PodSpec) { s.Tolerations = []corev1.Toleration{{Operator: "Exists"}} })
	}, fixes.DeleteNode)
	b.apply(plan, "Verified: .*StatefulSet tolerant/app is ready again")
}

func TestFencingByKubectl(t *testing.T) {
	p := newPool(t, "pasted-stateful")
	b, _, plan := deadDatabase(t, p)
	b.pastes(plan)
}

func TestFencingIsRefusedIfTheNodeComesBack(t *testing.T) {
	p := newPool(t, "back-in-time")
	b, k, plan := deadDatabase(t, p)
	seen := b.Latest()
	b.Latest = func() *diagnose.Diagnosis { return seen } // as when our watch is behind
	k.Resume()
	b.apply(plan, "nothing was changed.*(come back|sent a heartbeat)")
	if b.staying("1") != 1 {
		t.Error("the pod of a live node was deleted")
	}
}

func TestReschedulePodsMovesAReplica(t *testing.T) {
	p := newPool(t, "stateless")
	b, _, plan := deadReplica(t, p)
	b.apply(plan, "Verified: Deployment stateless/app is ready again")
	if b.staying("2") != 1 {
		t.Error("it does not run on the other node")
	}
}

func TestReschedulePodsByKubectl(t *testing.T) {
	p := newPool(t, "pasted-stateless")
	b, _, plan := deadReplica(t, p)
	b.pastes(plan)
}
