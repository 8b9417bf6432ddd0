package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// A twoNodeDrain is two nodes to drain, with a pod each of the Deployment web.
// There are two spare nodes, on which pods start only once starts is set.
type twoNodeDrain struct {
	*bench
	starts atomic.Bool
	plan   *Plan
}

func newTwoNodeDrain(t *testing.T, p *testPool) *twoNodeDrain {
	y := &twoNodeDrain{bench: newBench(t, p, demo.Scenario{})}
	y.patience = time.Minute // so that a failure does not take ten
	p.Pool(y.pool, 2)
	p.Deployment(y.pool, "web", 2, requesting("2100m"))
	y.awaitReady("web", 2)
	for _, spare := range []string{"3", "4"} {
		p.Node(y.node(spare).Name).OnPod(func(pod *corev1.Pod) bool {
			return !y.starts.Load() && pod.DeletionTimestamp == nil
		})
	}
	lab.Await(t, func() error {
		y.plan = y.bench.plan(y.awaitOffer(y.node("1"), "", fixes.Drain), y.awaitOffer(y.node("2"), "", fixes.Drain))
		if !y.plan.Forecast.Clear() {
			return fmt.Errorf("the spare nodes do not count yet: %+v", y.plan.Forecast)
		}
		return nil
	})
	return y
}

const startsElsewhere = `-2 waits for the pods of .*-1: Deployment .* has 1 of 2 ready \(web-.* is starting`

func TestDrainIsRefusedOnceThePressureIsOver(t *testing.T) {
	p := newPool(t, "relieved")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	k.Condition(corev1.NodeDiskPressure, corev1.ConditionTrue, "KubeletHasDiskPressure", "")
	plan := b.plan(b.awaitOffer(b.node("1"), "node-pressure", fixes.Drain))
	k.Condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "")
	b.until("the pressure is over", func(d *diagnose.Diagnosis) bool { return len(d.FindingsAbout(b.node("1"))) == 0 })
	b.apply(plan, "nothing was changed.*the trouble that called for it is over")
}

func TestDrainStopsWhenSomeoneUncordons(t *testing.T) {
	p := newPool(t, "uncordoned")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	p.Pod(b.pool, "first", k.Name)
	p.Pod(b.pool, "second", k.Name)
	b.awaitReady("", 2)
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain))
	out := b.applyOnce(t.Context(), plan, true, func(progress Progress) {
		if strings.HasPrefix(progress.Text, "3 of 3") {
			p.colleagueRuns("uncordon", k.Name)
		}
	})
	pod, err := p.Client.CoreV1().Pods(b.pool).Get(t.Context(), "second", metav1.GetOptions{})
	if err != nil || pod.DeletionTimestamp != nil || !strings.Contains(out.Text, "someone has uncordoned uncordoned-1") {
		t.Errorf("%v; %s", err, out.Text)
	}
}

func TestDrainStopsAtAPodUnderTwoBudgets(t *testing.T) {
	p := newPool(t, "two-budgets")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	p.Pod(b.pool, "guarded", k.Name)
	for _, name := range []string{"one", "two"} {
		p.Kubectl("-n", b.pool, "create", "poddisruptionbudget", name, "--selector=app=guarded", "--min-available=1")
	}
	lab.Await(t, func() error {
		if n := b.Latest().Node(k.Name); n == nil || len(n.Pods) == 0 || !n.Pods[0].Ready {
			return errors.New("the pod does not run yet")
		}
		return nil
	})
	b.until("both budgets show", func(d *diagnose.Diagnosis) bool {
		return len(workload.BudgetsOf(d.Snapshot)[b.pool]) == 2
	})
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain))
	b.apply(plan, "Stopped: the server refused.*Cordoned, with no pod evicted: two-budgets-1")
	b.says(plan.Forecast, "blocked.*under two disruption budgets")
}

func TestDrainWaitsForABudgetAndSparesDaemonPods(t *testing.T) {
	p := newPool(t, "drain")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	daemon := p.DaemonSet(b.pool, "fluentd")
	p.Pod(b.pool, "free", k.Name)
	p.Pod(b.pool, "guarded", k.Name)
	p.Kubectl("-n", b.pool, "create", "poddisruptionbudget", "keep", "--selector=app=guarded", "--min-available=1")
	lab.Await(t, func() error {
		d := b.Latest()
		if n := d.Node(k.Name); d.PlacementTable(daemon) == nil || n == nil || len(n.Pods) < 3 ||
			slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return !p.Ready }) {
			return errors.New("the pods do not run yet")
		}
		return nil
	})
	b.until("the budget shows", func(d *diagnose.Diagnosis) bool {
		return len(workload.BudgetsOf(d.Snapshot)[b.pool]) == 1
	})
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain))
	if text := fmt.Sprint(plan.Effects, plan.Forecast); !strings.Contains(text,
		"2 pods will be evicted, 2 have no controller") || !strings.Contains(text, "budget keep") {
		t.Errorf("the preview says %s", text)
	}
	ctx, cancel := context.WithCancel(t.Context())
	out := b.applyOnce(ctx, plan, true, func(p Progress) {
		if strings.Contains(p.Text, "2 of 3 done; waiting") {
			cancel()
		}
	})
	cancel()
	if _, err := p.Client.CoreV1().Pods(b.pool).Get(t.Context(), "guarded", metav1.GetOptions{}); err != nil ||
		!strings.Contains(out.Text, "Stopped: cancelled. Cordoned, with 1 of 2 pods evicted: drain-1") {
		t.Errorf("%v; %s", err, out.Text)
	}
	p.Kubectl("-n", b.pool, "delete", "poddisruptionbudget", "keep")
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain)), "Verified")
	if churn := b.Latest().DaemonSet(daemon).Total; churn.Deleted > 0 {
		t.Error("a daemon pod was evicted")
	}
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Uncordon)), "Verified: drain-1 takes pods")
	if undo := b.undo(); !k.StoredNode().Spec.Unschedulable || !strings.HasSuffix(undo.Commands[0], " cordon drain-1") {
		t.Errorf("undoing an uncordon did not cordon, with %q", undo.Commands)
	}
}

func TestDrainTakesOneNodeAtATime(t *testing.T) {
	p := newPool(t, "in-turn")
	y := newTwoNodeDrain(t, p)
	out := y.when(y.plan, startsElsewhere, func(func()) {
		if y.staying("1") != 0 || y.staying("2") != 1 || !p.Kubelet(y.node("2").Name).StoredNode().Spec.Unschedulable {
			t.Error("the second node is not cordoned, or did not wait")
		}
		y.starts.Store(true)
	})
	y.says(out.Text, "^Verified: 2 nodes are cordoned")
	y.undo()
	if strings.Contains(y.state(), "true") {
		t.Errorf("undo left %s", y.state())
	}
}

func TestDrainOutlastsAServerThatIsDown(t *testing.T) {
	p := newPool(t, "server-away")
	y := newTwoNodeDrain(t, p)
	y.starts.Store(true)
	y.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/pods/web-") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
	y.says(y.when(y.plan, "the server does not answer", func(func()) { y.front.Intercept(nil) }).Text, "^Verified")
}

func TestDrainTakesAllNodesAtOnceIfAsked(t *testing.T) {
	p := newPool(t, "at-once")
	y := newTwoNodeDrain(t, p)
	y.plan.AtOnce = true
	out := y.when(y.plan, "not yet verified.*has 0 of 2 ready", func(func()) { y.starts.Store(true) })
	y.says(out.Text, "^Verified: 2 nodes are cordoned, and their pods have left; Deployment at-once/web is ready again")
}

func TestDrainByKubectl(t *testing.T) {
	p := newPool(t, "pasted-drain")
	y := newTwoNodeDrain(t, p)
	y.pastes(y.plan)
}

func TestDrainThatIsCancelledSaysWhatItLeft(t *testing.T) {
	p := newPool(t, "stopped")
	y := newTwoNodeDrain(t, p)
	y.says(y.when(y.plan, startsElsewhere, func(stop func()) { stop() }).Text,
		"Stopped: cancelled. Cordoned, with all pods evicted: stopped-1. Cordoned, with no pod evicted: stopped-2$")
}

func TestDrainStopsIfMovedPodsNeverGetReady(t *testing.T) {
	p := newPool(t, "never-ready")
	y := newTwoNodeDrain(t, p)
	y.patience = 3 * time.Second
	y.apply(y.plan, "Stopped: after 3s without progress, Deployment")
	if y.staying("2") != 1 {
		t.Error("it took the last ready pod")
	}
}

func TestDrainDoesNotWaitForAScaledDownWorkload(t *testing.T) {
	p := newPool(t, "scaled-down")
	y := newTwoNodeDrain(t, p)
	y.says(y.when(y.plan, startsElsewhere, func(func()) {
		p.Check(p.Client.AppsV1().Deployments(y.pool).Patch(t.Context(), "web", types.MergePatchType,
			[]byte(`{"spec":{"replicas":1}}`), metav1.PatchOptions{}))
		y.until("the pod that was starting is gone", func(*diagnose.Diagnosis) bool {
			return y.staying("3")+y.staying("4") == 0
		})
		y.starts.Store(true)
	}).Text, "^Verified")
}

func TestDrainAcceptsPodsThatGoByThemselves(t *testing.T) {
	p := newPool(t, "vanishing")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	p.Pool("ending", 0)
	p.Pod(b.pool, "gone", k.Name)
	p.Pod("ending", "doomed", k.Name)
	b.awaitReady("gone", 1)
	b.until("both pods show", func(d *diagnose.Diagnosis) bool { return len(d.Node(k.Name).Pods) == 2 })
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain))
	p.Kubectl("delete", "pod", "gone", "-n", b.pool)
	// The namespace controller waits some seconds before it removes the pod.
	b.says(b.when(plan, "evict Pod ending/doomed", func(func()) {
		p.Check(nil, p.Client.CoreV1().Namespaces().Delete(t.Context(), "ending", metav1.DeleteOptions{}))
	}).Text, "^Verified")
}

func TestDrainWaitsForAPodThatAsksToStay(t *testing.T) {
	p := newPool(t, "asks-to-stay")
	b := withSpare(t, p, 1, func(pool string) { p.Deployment(pool, "job", 1) })
	pod := b.awaitReady("job", 1)[0]
	p.Kubectl("annotate", "pod", pod.Name, "-n", b.pool, "karpenter.sh/do-not-disrupt=true")
	b.until("the annotation shows", func(*diagnose.Diagnosis) bool { return b.awaitReady("job", 1)[0].Details != nil })
	out := b.when(b.drainOf("1"), "it has the annotation", func(func()) {
		if b.staying("1") != 1 {
			t.Error("it was evicted")
		}
		p.Kubectl("annotate", "pod", pod.Name, "-n", b.pool, "karpenter.sh/do-not-disrupt-")
	})
	b.says(out.Text, "^Verified")
}

func TestDrainIsNotVerifiedWhileAMovedPodStarts(t *testing.T) {
	p := newPool(t, "still-starting")
	p.needs("a Deployment that is short of a pod")
	b := withSpare(t, p, 1, func(pool string) { p.Deployment(pool, "web", 1) })
	for _, suffix := range []string{"1", "2"} {
		p.Kubelet(b.node(suffix).Name).OnPod(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	}
	b.cordon("2")
	p.Deployment(b.pool, "slow", 1)
	b.until("its pod is placed", func(d *diagnose.Diagnosis) bool { return len(d.Node(b.node("1").Name).Pods) == 2 })
	p.colleagueRuns("uncordon", b.node("2").Name)
	b.until("that shows", func(d *diagnose.Diagnosis) bool { return !d.Node(b.node("2").Name).Node.CordonedOrRemoving() })
	b.patience = 3 * time.Second
	b.apply(b.drainOf("1"), "Applied, but not verified.*still-starting/slow has 0 of 1 ready")
}
