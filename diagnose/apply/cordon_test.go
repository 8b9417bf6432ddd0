package apply

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
)

func TestUndoOfCordonLeavesAColleaguesCordon(t *testing.T) {
	p := newPool(t, "their-cordon")
	b := newBench(t, p, demo.Scenario{})
	name := p.Pool(b.pool, 1)[0].Name
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon)), "Verified")
	early, err := b.Undo(t.Context(), "")
	if err != nil || len(early.ReasonsToTypeName) > 0 {
		t.Fatalf("our own cordon is not one key to lift: %v %+v", err, early)
	}
	p.colleagueRuns("uncordon", name)
	p.colleagueRuns("cordon", name)
	b.apply(early, "nothing was changed.*cordoned by someone else")
	_, err = b.Undo(t.Context(), "")
	b.says(err, "someone has set another since")
	if !b.cordoned("1") {
		t.Error("their cordon was lifted")
	}
}

func TestUndoOfCordonLeavesAnotherInstancesCordon(t *testing.T) {
	p := newPool(t, "their-kubevitals")
	b := newBench(t, p, demo.Scenario{})
	name := p.Pool(b.pool, 1)[0].Name
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon)), "Verified")
	p.colleagueRuns("uncordon", name)
	p.Patch(fieldManager, b.node("1"), `{"spec":{"unschedulable":true}}`)
	_, err := b.Undo(t.Context(), "")
	b.says(err, "someone has set another since")
}

func TestRemoveTaintLeavesTheOtherTaints(t *testing.T) {
	p := newPool(t, "leftover")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1, func(_ int, n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{
			{Key: "example.com/not-ready", Effect: "NoSchedule"}, {Key: "own", Effect: "NoSchedule"},
		}
	})[0]
	b.until("only those taints are left", func(d *diagnose.Diagnosis) bool {
		n := d.Node(k.Name)
		return n != nil && n.Node != nil && len(n.Node.Taints) == 2
	})
	b.ahead = 11 * time.Minute
	plan := b.plan(b.awaitOffer(b.node("1"), "node-closed", fixes.RemoveTaint))
	b.apply(plan, "Verified: leftover-1 no longer has")
	b.says(k.StoredNode().Spec.Taints, `^\[{own `)
	b.undoByPasting()
	b.pastes(plan)
}
