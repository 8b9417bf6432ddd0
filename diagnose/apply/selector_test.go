package apply

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// newSettledConflict returns once the controller has made all its pods, since a plan replaces only those that it sees.
func newSettledConflict(t *testing.T, p *testPool) *bench {
	b := newBench(t, p, demo.NamespaceSelector)
	b.until("the pods that fit are ready, and the others wait", func(d *diagnose.Diagnosis) bool {
		ds := d.DaemonSet(b.fluentd())
		if ds == nil || ds.DaemonSet == nil {
			return false
		}
		ready := facts.Filter(ds.Pods, func(p *watch.Pod) bool { return p.Ready })
		othersLoop := p.Minor < 12 // An old controller binds them itself, and the kubelets reject them.
		return ds.Ready == 3 && len(ready) == 3 && (othersLoop || len(ds.Pods) == 6)
	})
	return b
}

func curesTheConflict(t *testing.T, p *testPool, id, result string) {
	b := newSettledConflict(t, p)
	offer := b.awaitOffer(b.fluentd(), "selector-conflict", id)
	before := b.state()
	b.apply(b.plan(offer), "Verified: .*"+result)
	if b.state() == before {
		t.Error("nothing changed")
	}
	b.undo()
	if after := b.state(); after != before {
		t.Errorf("undo left\n%s\nin place of\n%s", after, before)
	}
	if _, err := b.Undo(t.Context(), ""); err == nil {
		t.Error("there was a second undo")
	}
}

func TestNarrowSelectorCuresTheConflict(t *testing.T) {
	curesTheConflict(t, newPool(t, "narrow"), fixes.NarrowSelector, "3 of 3 ready")
}

func TestClearNamespaceSelectorCuresTheConflict(t *testing.T) {
	curesTheConflict(t, newPool(t, "clear"), fixes.ClearNamespaceSelector, "6 of 6 ready")
}

func TestLabelNodesCuresTheConflict(t *testing.T) {
	curesTheConflict(t, newPool(t, "label"), fixes.LabelNodes, "6 of 6 ready")
}

func TestExcludeNodesCuresTheConflict(t *testing.T) {
	curesTheConflict(t, newPool(t, "exclude"), fixes.ExcludeNodes, "3 of 3 ready")
}

func TestDisableDaemonSetCuresTheConflict(t *testing.T) {
	curesTheConflict(t, newPool(t, "disable"), fixes.DisableDaemonSet, "its pods are gone")
}

func TestClearNamespaceSelectorWakesAControllerThatMakesNoPods(t *testing.T) {
	p := newPool(t, "contradiction")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 3)
	p.annotateNamespace(fakenode.PoolLabel + "=elsewhere")
	lab.Await(t, func() error {
		probe := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
			Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
		}
		probe, err := p.Client.CoreV1().Pods(b.pool).Create(t.Context(), probe, metav1.CreateOptions{})
		if err == nil && len(probe.Spec.NodeSelector) == 0 {
			return errors.New("admission has not seen the annotation")
		}
		return err
	})
	plan := b.plan(b.awaitOffer(p.DaemonSet(b.pool, "fluentd"), "selector-conflict", fixes.ClearNamespaceSelector))
	b.apply(plan, "Verified: 3 of 3 ready")
	if undo := b.undo(); !strings.Contains(fmt.Sprint(plan.Diff), "kubevitals.io/woken") ||
		strings.Contains(fmt.Sprint(undo.Effects), "restarts") {
		t.Errorf("the fix changes %q, and its undo says %q", plan.Diff, undo.Effects)
	}
}

func TestSelectorFixesAreRefusedOnceTheConflictIsCured(t *testing.T) {
	p := newPool(t, "cause-gone")
	b := newSettledConflict(t, p)
	var plans []*Plan
	var offer finding.Offer
	for _, id := range []string{
		fixes.NarrowSelector, fixes.LabelNodes, fixes.ExcludeNodes, fixes.DisableDaemonSet,
	} {
		offer = b.awaitOffer(b.fluentd(), "selector-conflict", id)
		plans = append(plans, b.plan(offer))
	}
	live := b.Latest
	behind := b.awaitOffer(b.fluentd(), "selector-conflict", fixes.ClearNamespaceSelector)
	seen := live()
	b.apply(b.plan(behind), "Verified: .*6 of 6 ready")
	cured := b.state()
	for _, plan := range plans {
		b.apply(plan, "nothing was changed: since the preview")
	}
	if _, err := b.Plan(t.Context(), offer); err == nil || !strings.Contains(err.Error(), "since this fix was offered") {
		t.Errorf("an old offer gave a plan: %v", err)
	}
	b.Latest = func() *diagnose.Diagnosis { return seen } // as when our watch is behind
	b.apply(plans[0], "nothing was changed: since the preview, .*node-selector of Namespace")
	if b.state() != cured {
		t.Error("a refused plan wrote")
	}
}

func TestNarrowSelectorIsRefusedIfItWouldLeaveOutAnotherNode(t *testing.T) {
	p := newPool(t, "cause-grew")
	b := newBench(t, p, demo.NamespaceSelector)
	plan := b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
	p.Patch("kubectl", b.node("1"), `{"metadata":{"labels":{"type":null}}}`)
	b.until("the label is gone", func(d *diagnose.Diagnosis) bool {
		return d.Node(b.node("1").Name).Node.Labels["type"] == ""
	})
	b.apply(plan, "nothing was changed.*leave out cause-grew-1 too")
}

func TestSelectorFixesKeepOtherPeoplesEdits(t *testing.T) {
	p := newPool(t, "edited")
	b := newBench(t, p, demo.NamespaceSelector)
	p.Patch("helm", b.fluentd(), `{"metadata":{"annotations":{"meta.helm.sh/release-name":"efk"}}}`)
	plan := b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
	if warnings := strings.Join(plan.Warnings, ""); !strings.Contains(warnings, "Helm (efk)") ||
		!strings.Contains(warnings, "type: user") {
		t.Errorf("warnings: %q", warnings)
	}
	p.Patch("kubectl", b.fluentd(), `{"spec":{"minReadySeconds":1}}`)
	b.apply(plan, "nothing was changed.*edited after the preview")

	b.apply(b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.LabelNodes)), "Verified")
	p.Patch("kubectl", b.node("4"), `{"metadata":{"labels":{"type":"theirs"}}}`)
	p.Patch("kubectl", b.node("5"), `{"metadata":{"labels":{"rack":"7"}}}`)
	undo := b.undo()
	four := p.Kubelet(b.pool + "-4").StoredNode().Labels
	five := p.Kubelet(b.pool + "-5").StoredNode().Labels
	if four["type"] != "theirs" || five["type"] != "" || five["rack"] != "7" || len(undo.Warnings) != 1 {
		t.Errorf("undo left %v and %v, warning %q", four, five, undo.Warnings)
	}
}

// On a slow link, something else writes between each read of ours and its write.
func TestNarrowSelectorOutlastsABusyDaemonSetButNotASpecEdit(t *testing.T) {
	p := newPool(t, "busy")
	b := newBench(t, p, demo.NamespaceSelector)
	meanwhile := func(patch string) {
		var count atomic.Int64
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPatch {
				p.Patch("other", b.fluentd(), fmt.Sprintf(patch, count.Add(1)))
			}
			next.ServeHTTP(w, r)
		})
	}
	plan := b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
	meanwhile(`{"spec":{"revisionHistoryLimit":2%d}}`)
	b.apply(plan, "nothing was changed.*edited after the preview")
	plan = b.plan(b.awaitOffer(b.fluentd(), "selector-conflict", fixes.NarrowSelector))
	meanwhile(`{"metadata":{"annotations":{"seen":"%d"}}}`)
	b.apply(plan, "Verified")
}

func TestLabelNodesCoversPodsFromBeforeTheSelector(t *testing.T) {
	p := newPool(t, "ahead")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 3)
	daemon := p.DaemonSet(b.pool, "fluentd")
	lab.Await(t, func() error {
		if table := b.Latest().PlacementTable(daemon); table == nil || table.Running() < 3 {
			return errors.New("its pods do not run yet")
		}
		return nil
	})
	p.annotateNamespace("type=user")
	b.apply(b.plan(b.awaitOffer(daemon, "selector-conflict", fixes.LabelNodes)), "Verified: 3 of 3 ready")
	if labels := p.Kubelet(b.pool + "-3").StoredNode().Labels; labels["type"] != "user" {
		t.Errorf("labels: %v", labels)
	}
}

func TestExcludeNodesDoesNotOverwriteANewerAffinity(t *testing.T) {
	p := newPool(t, "outdated-offer")
	b := newBench(t, p, demo.NamespaceSelector)
	offer := b.awaitOffer(b.fluentd(), "selector-conflict", fixes.ExcludeNodes)
	p.Patch("kubectl", b.fluentd(),
		`{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":
			{"nodeSelectorTerms":[{"matchExpressions":[{"key":"theirs","operator":"DoesNotExist"}]}]}}}}}}}`)
	if _, err := b.Plan(t.Context(), offer); err == nil || !strings.Contains(err.Error(), "was edited after") {
		t.Errorf("their affinity would be overwritten: %v", err)
	}
	lab.Await(t, func() error {
		offer = b.awaitOffer(b.fluentd(), "selector-conflict", fixes.ExcludeNodes)
		if !strings.Contains(offer.Command, "theirs") {
			return errors.New("the edit has not been seen")
		}
		return nil
	})
	b.apply(b.plan(offer), "Verified")
}
