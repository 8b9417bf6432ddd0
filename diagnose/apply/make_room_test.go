package apply

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// heldRoom applies make-room on a node whose evicted pod does not stop, so that the fix waits with its cordon on.
// It calls meanwhile then, and lets the pod go afterwards.
func heldRoom(t *testing.T, p *testPool, meanwhile func(b *bench, stop func()), check func(*bench, Outcome)) {
	makesRoom(t, p, func(b *bench, plan *Plan) {
		var held atomic.Bool
		held.Store(true)
		b.cluster.Kubelet(b.node("1").Name).OnPod(func(pod *corev1.Pod) bool { return held.Load() })
		b.patience = 3 * time.Second
		check(b, b.when(plan, "lifting the cordon", func(stop func()) {
			meanwhile(b, stop)
			held.Store(false)
		}))
	})
}

// makesRoom fills the DaemonSet's one node with two replicas, of which one can move to a node that comes later.
func makesRoom(t *testing.T, p *testPool, carryOut func(*bench, *Plan)) {
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	p.Deployment(b.pool, "web", 2, requesting("1900m"))
	b.awaitReady("web", 2)
	p.DaemonSet(b.pool, "fluentd", requesting("500m"), func(s *corev1.PodSpec) {
		s.NodeSelector[corev1.LabelHostname] = b.node("1").Name
	})
	b.ahead = 15 * time.Second
	b.says(b.plan(b.awaitOffer(b.fluentd(), "", fixes.MakeRoom)).ReasonsToTypeName, "1 pod would stay Pending")
	// The scheduler would rather have the pod back where it was.
	p.Node(b.node("2").Name, func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "last", Effect: "PreferNoSchedule"}}
	})
	lab.Await(t, func() error {
		if plan := b.plan(b.awaitOffer(b.fluentd(), "", fixes.MakeRoom)); len(plan.ReasonsToTypeName) > 0 {
			return fmt.Errorf("the new node does not count yet: %q", plan.ReasonsToTypeName)
		}
		return nil
	})
	carryOut(b, b.plan(b.awaitOffer(b.fluentd(), "", fixes.MakeRoom)))
}

func TestMakeRoomMovesAPodAndUncordons(t *testing.T) {
	makesRoom(t, newPool(t, "room"), func(b *bench, plan *Plan) {
		out := b.apply(plan, "Verified: 1 of 1 ready; Deployment .* ready again")
		if out.Undoable || b.cluster.Kubelet("room-1").StoredNode().Spec.Unschedulable {
			b.Errorf("the node is left cordoned, or there is something to undo: %+v", out)
		}
	})
}

func TestMakeRoomByKubectl(t *testing.T) {
	makesRoom(t, newPool(t, "pasted-room"), (*bench).pastes)
}

func TestMakeRoomUncordonsWhenCancelled(t *testing.T) {
	heldRoom(t, newPool(t, "room-cut"), func(_ *bench, stop func()) { stop() }, func(b *bench, out Outcome) {
		if b.cordoned("1") || out.Undoable || len(b.Leftovers(b.Latest())) > 0 {
			b.Errorf("the node is left cordoned: %+v", out)
		}
	})
}

func TestMakeRoomLeavesTheCordonOfANodeThatIsBeingDrained(t *testing.T) {
	heldRoom(t, newPool(t, "room-drained"), func(b *bench, _ func()) {
		b.awaitCordon("1")
		for _, pod := range b.Latest().Node(b.node("1").Name).Pods {
			if pod.Drainable() {
				b.cluster.Check(nil, b.cluster.Client.CoreV1().Pods(b.pool).Delete(b.Context(), pod.Name, metav1.DeleteOptions{}))
			}
		}
		b.until("their drain shows", func(d *diagnose.Diagnosis) bool {
			pods := workload.DrainablePods(d.Node(b.node("1").Name))
			return !slices.ContainsFunc(pods, func(p *watch.Pod) bool { return !p.Deleting })
		})
	}, func(b *bench, out Outcome) {
		b.says(out.Text, "Still cordoned: room-drained-1 .*draining it")
		if !b.cordoned("1") || out.Undoable {
			b.Errorf("their node was uncordoned, or undo would do that: %+v", out)
		}
	})
}

func TestMakeRoomThatWasKilledIsReported(t *testing.T) {
	heldRoom(t, newPool(t, "room-killed"), func(b *bench, stop func()) {
		b.awaitCordon("1")
		other := &Fixer{UndoLog: &UndoLog{Dir: b.UndoLog.Dir}}
		if left := other.Leftovers(b.Latest()); len(left) > 0 {
			b.Errorf("a fix that runs is taken for dead: %q", left)
		}
		// A copy of the undo log is what a kill at this moment would leave.
		other.UndoLog = &UndoLog{Dir: b.TempDir()}
		if err := os.CopyFS(other.UndoLog.Dir, os.DirFS(b.UndoLog.Dir)); err != nil {
			b.Error(err)
		}
		b.says(other.Leftovers(b.Latest()), "make-room was cut off, and left room-killed-1 cordoned")
		stop()
	}, func(*bench, Outcome) {})
}

func TestMakeRoomComesAfterRollbackIfPodsWouldStayPending(t *testing.T) {
	p := newPool(t, "grown")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2)
	p.Deployment(b.pool, "web", 4, requesting("1900m"))
	p.DaemonSet(b.pool, "fluentd", requesting("100m"))
	b.awaitReady("", 6)
	b.addNode("3", withCPU("1")) // the larger daemon pod fits here, and no web pod does
	b.awaitReady("fluentd", 3)
	p.Patch("helm", b.fluentd(), `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":3}},"template":{"spec":{`+
		`"containers":[{"name":"main","image":"x","resources":{"requests":{"cpu":"500m"}}}]}}}}`)
	b.ahead = 15 * time.Second
	b.until("the new pod runs where it fits", func(d *diagnose.Diagnosis) bool {
		history := workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))
		return len(history) == 2 && history[0].Pods >= 1 && history[0].Present.Working == 1 && history[1].Pods == 0
	})
	b.refuses(b.plan(b.awaitOffer(b.fluentd(), "", fixes.MakeRoom)), "would stay Pending")
	if first := b.Offers(b.Latest(), b.fluentd())[0]; first.ID != fixes.Rollback {
		t.Errorf("%s comes first", first.ID)
	}
}
