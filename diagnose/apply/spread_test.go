package apply

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func requesting(cpu string) func(*corev1.PodSpec) {
	return func(s *corev1.PodSpec) {
		s.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(cpu)}
	}
}

// spreads applies the fix, undoes it with kubectl, and makes it again with kubectl.
func (b *bench) spreads(id string) {
	b.Helper()
	before, plan := b.state(), b.plan(b.await(b.fluentd(), "", id))
	b.apply(plan, "Verified: 2 of 2 ready")
	if b.undoByPasting(); b.state() != before {
		b.Errorf("undo left\n%s\nin place of\n%s", b.state(), before)
	}
	b.pastes(plan)
}

var spreadCases = cases{
	"typo": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 2, func(_ int, n *corev1.Node) { n.Labels["purpose"] = "ingress" })
		p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector["purpose"] = "ingres" })
		b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
		b.spreads(fixes.CorrectSelector)
	},

	"tainted": func(t *testing.T, p *lab.Plane) {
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
	},

	"enable": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 2)
		p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.NodeSelector[fixes.DisabledLabel] = "true" })
		b.until("both nodes show", func(d *diagnose.Diagnosis) bool { return d.Node(b.node("2").Name) != nil })
		b.spreads(fixes.EnableDaemonSet)
	},

	"room": makesRoom(func(b *bench, plan *Plan) {
		out := b.apply(plan, "Verified: 1 of 1 ready; Deployment .* ready again")
		if out.Undoable || b.plane.Kubelet("room-1").Stored().Spec.Unschedulable {
			b.Errorf("the node is left cordoned, or there is something to undo: %+v", out)
		}
	}),
	"pasted-room": makesRoom((*bench).pastes),

	"leftover": func(t *testing.T, p *lab.Plane) {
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
		plan := b.plan(b.await(b.node("1"), "node-closed", fixes.RemoveTaint))
		b.apply(plan, "Verified: leftover-1 no longer has")
		b.says(k.Stored().Spec.Taints, `^\[{own `)
		b.undoByPasting()
		b.pastes(plan)
	},
}

// makesRoom fills the DaemonSet's one node with two replicas, of which one can move to a node that comes later.
func makesRoom(carryOut func(*bench, *Plan)) func(*testing.T, *lab.Plane) {
	return func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		p.Pool(b.pool, 1)
		p.Deployment(b.pool, "web", 2, requesting("1900m"))
		b.ready("web", 2)
		p.DaemonSet(b.pool, "fluentd", requesting("500m"), func(s *corev1.PodSpec) {
			s.NodeSelector[corev1.LabelHostname] = b.node("1").Name
		})
		b.ahead = 15 * time.Second
		b.says(b.plan(b.await(b.fluentd(), "", fixes.MakeRoom)).Guards, "1 pod would stay Pending")
		// The scheduler would rather have the pod back where it was.
		p.Node(b.node("2").Name, func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "last", Effect: "PreferNoSchedule"}}
		})
		lab.Await(t, func() error {
			if plan := b.plan(b.await(b.fluentd(), "", fixes.MakeRoom)); len(plan.Guards) > 0 {
				return fmt.Errorf("the new node does not count yet: %q", plan.Guards)
			}
			return nil
		})
		carryOut(b, b.plan(b.await(b.fluentd(), "", fixes.MakeRoom)))
	}
}
