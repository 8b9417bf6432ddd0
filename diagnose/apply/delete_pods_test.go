package apply

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func TestDeletePodsDeletesOnePod(t *testing.T) {
	p := newPool(t, "one-pod")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	p.Pod(b.pool, "bare", k.Name)
	b.until("the pod runs", func(*diagnose.Diagnosis) bool { return p.Runs(b.pool, "bare") })
	plan := b.plan(b.awaitOffer(watch.Ref{Kind: watch.KindPod, Namespace: b.pool, Name: "bare"}, "", fixes.DeletePods))
	b.apply(plan, "Verified: one-pod/bare is gone")
	if !strings.Contains(fmt.Sprint(plan.ReasonsToTypeName), "no controller") ||
		k.StoredNode() == nil {
		t.Errorf("guards %q, node %v", plan.ReasonsToTypeName, k.StoredNode())
	}
}

func TestDeletePodsReplacesAStuckDaemonPod(t *testing.T) {
	p := newPool(t, "stuck-pods")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	var first atomic.Pointer[types.UID]
	k.OnPod(func(pod *corev1.Pod) bool {
		first.CompareAndSwap(nil, new(pod.UID))
		return pod.UID == *first.Load() && pod.DeletionTimestamp == nil // it never starts
	})
	daemon := p.DaemonSet(b.pool, "fluentd")
	lab.Await(t, func() error {
		if first.Load() == nil {
			return errors.New("no pod has reached the node")
		}
		return nil
	})
	if out := b.apply(b.plan(b.awaitOffer(daemon, "", fixes.DeletePods)), "Verified: 1 of 1 ready"); out.Undoable {
		t.Error("a deleted pod cannot come back")
	}
}

func TestDeletePodsIsNotVerifiedIfTheNewPodIsStuckToo(t *testing.T) {
	p := newPool(t, "no-result")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)[0].OnPod(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	b.patience = 2 * time.Second
	b.apply(b.plan(b.awaitOffer(p.DaemonSet(b.pool, "fluentd"), "", fixes.DeletePods)),
		"Applied, but not verified.*0 of 1 ready")
}
