package apply

import (
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// deadNode kills the node of a workload's one pod, with another node to go to. It returns the first fix.
func deadNode(t *testing.T, p *lab.Plane, create func(pool string), want string) (*bench, *fakenode.Kubelet, *Plan) {
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	create(b.pool)
	b.ready("app", 1)
	p.Node(b.node("2").Name)
	k.Die()
	offer := b.await(b.node("1"), "workloads-stranded", want)
	if first := b.Offers(b.Latest(), b.node("1"))[0]; first.ID != want {
		t.Errorf("%s comes first", first.ID)
	}
	return b, k, b.plan(offer)
}

func deadDatabase(t *testing.T, p *lab.Plane) (*bench, *fakenode.Kubelet, *Plan) {
	return deadNode(t, p, func(pool string) { p.StatefulSet(pool, "app", 1) },
		words.Either(p.Minor < 26, fixes.ForceDeletePods, fixes.OutOfService))
}

func deadReplica(t *testing.T, p *lab.Plane) (*bench, *fakenode.Kubelet, *Plan) {
	return deadNode(t, p, func(pool string) { p.Deployment(pool, "app", 1) }, fixes.ReschedulePods)
}

var rescueCases = cases{
	"stateful": func(t *testing.T, p *lab.Plane) {
		b, k, plan := deadDatabase(t, p)
		for _, guard := range plan.Guards {
			b.says(b.plan(b.await(b.node("1"), "", fixes.DeleteNode)).Guards, regexp.QuoteMeta(guard))
		}
		b.says(plan.Guards, "powered off")
		b.apply(plan, "Verified: .*StatefulSet stateful/app is ready again")
		if pod := b.ready("app", 1)[0]; pod.Node != b.node("2").Name {
			t.Errorf("it runs on %s", pod.Node)
		}
		if k.Resume(); p.Minor >= 26 {
			b.apply(b.plan(b.await(b.node("1"), "node-closed", fixes.RemoveTaint)), "Verified")
			b.says(b.undo().Guards, "NoExecute taint evicts")
		}
	},

	// Its successor tolerates the dead node too, so only deleting the Node gets it elsewhere.
	"tolerant": func(t *testing.T, p *lab.Plane) {
		b, _, plan := deadNode(t, p, func(pool string) {
			p.StatefulSet(pool, "app", 1, func(s *corev1.PodSpec) { s.Tolerations = []corev1.Toleration{{Operator: "Exists"}} })
		}, fixes.DeleteNode)
		b.apply(plan, "Verified: .*StatefulSet tolerant/app is ready again")
	},

	"pasted-stateful": func(t *testing.T, p *lab.Plane) {
		b, _, plan := deadDatabase(t, p)
		b.pastes(plan)
	},

	"back-in-time": func(t *testing.T, p *lab.Plane) {
		b, k, plan := deadDatabase(t, p)
		seen := b.Latest()
		b.Latest = func() *diagnose.Diagnosis { return seen } // as when our watch is behind
		k.Resume()
		if b.apply(plan, "nothing was changed.*(come back|sent a heartbeat)"); b.staying("1") != 1 {
			t.Error("the pod of a live node was deleted")
		}
	},

	"stateless": func(t *testing.T, p *lab.Plane) {
		b, _, plan := deadReplica(t, p)
		if b.apply(plan, "Verified: Deployment stateless/app is ready again"); b.staying("2") != 1 {
			t.Error("it does not run on the other node")
		}
	},

	"pasted-stateless": func(t *testing.T, p *lab.Plane) {
		b, _, plan := deadReplica(t, p)
		b.pastes(plan)
	},

	"pasted-node": func(t *testing.T, p *lab.Plane) {
		b := newBench(t, p, demo.Scenario{})
		k := p.Pool(b.pool, 1, func(_ int, n *corev1.Node) {
			n.Annotations = map[string]string{"note": `it's "100%" $HOME \n`}
		})[0]
		k.Die()
		b.apply(b.plan(b.await(b.node("1"), "node-silent", fixes.DeleteNode)), "Verified")
		if b.undoByPasting(); k.Stored().Annotations["note"] != `it's "100%" $HOME \n` {
			t.Errorf("kubectl made %v", k.Stored().Annotations)
		}
	},
}
