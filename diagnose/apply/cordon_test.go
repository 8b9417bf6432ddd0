package apply

import (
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
func heldRoom(meanwhile func(b *bench, stop func()), check func(*bench, Outcome)) func(*testing.T, *lab.Plane) {
	return makesRoom(func(b *bench, plan *Plan) {
		var held atomic.Bool
		held.Store(true)
		b.plane.Kubelet(b.node("1").Name).OnPod(func(pod *corev1.Pod) bool { return held.Load() })
		b.patience = 3 * time.Second
		check(b, b.when(plan, "lifting the cordon", func(stop func()) {
			meanwhile(b, stop)
			held.Store(false)
		}))
	})
}

func (b *bench) cordoned(suffix string) bool {
	return b.plane.Kubelet(b.node(suffix).Name).Stored().Spec.Unschedulable
}

var cordonCases = cases{
	"their-cordon": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		name := p.Pool(b.pool, 1)[0].Name
		b.apply(b.plan(b.await(b.node("1"), "", fixes.Cordon)), "Verified")
		early, err := b.Undo(t.Context(), "")
		if err != nil || len(early.Guards) > 0 {
			t.Fatalf("our own cordon is not one key to lift: %v %+v", err, early)
		}
		p.Kubectl("uncordon", name)
		p.Kubectl("cordon", name)
		b.apply(early, "nothing was changed.*cordoned by someone else")
		_, err = b.Undo(t.Context(), "")
		if b.says(err, "someone has set another since"); !b.cordoned("1") {
			t.Error("their cordon was lifted")
		}
	},

	"their-kubevitals": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		name := p.Pool(b.pool, 1)[0].Name
		b.apply(b.plan(b.await(b.node("1"), "", fixes.Cordon)), "Verified")
		p.Kubectl("uncordon", name)
		p.Patch(fieldManager, b.node("1"), `{"spec":{"unschedulable":true}}`)
		_, err := b.Undo(t.Context(), "")
		b.says(err, "someone has set another since")
	},

	"room-cut": heldRoom(func(_ *bench, stop func()) { stop() }, func(b *bench, out Outcome) {
		if b.cordoned("1") || out.Undoable || len(b.Leftovers(b.Latest())) > 0 {
			b.Errorf("the node is left cordoned: %+v", out)
		}
	}),

	"room-drained": heldRoom(func(b *bench, _ func()) {
		for _, pod := range b.Latest().Node(b.node("1").Name).Pods {
			if pod.Drainable() {
				b.plane.Check(nil, b.plane.Client.CoreV1().Pods(b.pool).Delete(b.Context(), pod.Name, metav1.DeleteOptions{}))
			}
		}
		b.until("their drain shows", func(d *diagnose.Diagnosis) bool {
			return !slices.ContainsFunc(workload.On(d.Node(b.node("1").Name)), func(p *watch.Pod) bool { return !p.Deleting })
		})
	}, func(b *bench, out Outcome) {
		if b.says(out.Text, "Still cordoned: room-drained-1 .*draining it"); !b.cordoned("1") || out.Undoable {
			b.Errorf("their node was uncordoned, or undo would do that: %+v", out)
		}
	}),

	"room-killed": heldRoom(func(b *bench, stop func()) {
		b.until("our cordon shows", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("1").Name).Node.Unschedulable })
		other := &Fixer{Journal: &Journal{Dir: b.Journal.Dir}}
		if left := other.Leftovers(b.Latest()); len(left) > 0 {
			b.Errorf("a fix that runs is taken for dead: %q", left)
		}
		// A copy of the journal is what a kill at this moment would leave.
		other.Journal = &Journal{Dir: b.TempDir()}
		if err := os.CopyFS(other.Journal.Dir, os.DirFS(b.Journal.Dir)); err != nil {
			b.Error(err)
		}
		b.says(other.Leftovers(b.Latest()), "make-room was cut off, and left room-killed-1 cordoned")
		stop()
	}, func(*bench, Outcome) {}),
}
