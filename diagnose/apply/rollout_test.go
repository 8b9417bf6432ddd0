package apply

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
)

// badRollout leaves fluentd at revision 3, which crashes as 2 did. Both add a variable, which a merge would not remove.
func badRollout(t *testing.T, p *testPool) *bench {
	p.needs("ControllerRevisions")
	b := newBench(t, p, demo.Scenario{})
	for _, k := range p.Pool(b.pool, 3) {
		k.OnPod(fakenode.CrashesOn("bad"))
	}
	p.DaemonSet(b.pool, "fluentd", func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = new(int64(7)) })
	b.awaitReady("fluentd", 3)
	for i, image := range []string{"first:bad", "second:bad"} {
		p.Patch("helm", b.fluentd(), fmt.Sprintf(
			`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":%q,"env":[{"name":"NEW"}]}]}}}}`, image))
		b.until("the new revision fails", func(d *diagnose.Diagnosis) bool {
			history := workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))
			return len(history) == i+2 && history[0].Present.Failing > 0 && !d.DaemonSet(b.fluentd()).StatusOutdated
		})
	}
	return b
}

// heldRollout stands at its first node, whose new pod does not start until it is released.
func heldRollout(t *testing.T, p *testPool) (b *bench, first *fakenode.Kubelet, release func()) {
	p.needs("update strategies")
	b = newBench(t, p, demo.Scenario{})
	var held atomic.Bool
	for _, k := range p.Pool(b.pool, 3) {
		k.OnPod(func(pod *corev1.Pod) bool { return held.Load() && pod.Status.Phase == corev1.PodPending })
	}
	p.DaemonSet(b.pool, "fluentd")
	b.awaitReady("fluentd", 3)
	held.Store(true)
	p.SetImage("helm", b.fluentd(), "fluentd:2", "")
	b.until("a new pod waits", func(d *diagnose.Diagnosis) bool {
		table := d.PlacementTable(b.fluentd())
		if table.Updated == 1 && len(table.Troubles) == 1 && table.Troubles[0].Pod != nil && table.Troubles[0].Pod.Bound {
			first = p.Kubelet(table.Troubles[0].Node)
		}
		return first != nil
	})
	return b, first, func() { held.Store(false) }
}

func TestRollbackEndsAPauseAndIsUndone(t *testing.T) {
	p := newPool(t, "rollback")
	b := badRollout(t, p)
	bad := b.state()
	// The controller of 1.23 may take one more pod when it replaces a failing one.
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.PauseRollout)), "Verified: its rollout is paused at [12] of 3")
	paused := b.state()
	plan := b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback))
	b.says(plan.Title, "back to revision 1$")
	b.says(plan.Diff, `env\[NEW\].*second:bad.*fluentd:1`)
	b.apply(plan, "Verified: 3 of 3 ready")
	if good := b.state(); strings.Contains(good, "NEW") || strings.Contains(good, "OnDelete") {
		t.Errorf("the rollback left %s", good)
	}
	b.undo()
	if b.state() != paused {
		t.Errorf("undo left\n%s\nin place of\n%s", b.state(), paused)
	}
	b.until("the undo shows", func(d *diagnose.Diagnosis) bool {
		return workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))[0].Images[0] == "second:bad"
	})
	b.awaitFreshView()
	resume, err := b.Undo(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	b.says(resume.ReasonsToTypeName, "have failed")
	b.patience = 3 * time.Second
	b.apply(resume, "Applied, but not verified")
	if b.state() != bad {
		t.Errorf("the second undo left\n%s\nin place of\n%s", b.state(), bad)
	}
}

func TestRollbackByKubectl(t *testing.T) {
	p := newPool(t, "pasted-rollback")
	b := badRollout(t, p)
	b.pastes(b.plan(b.awaitOffer(b.fluentd(), "", fixes.PauseRollout)))
	b.awaitOffer(b.fluentd(), "", fixes.ResumeRollout)
	b.pastes(b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback)))
	b.awaitReady("fluentd", 3)
}

func TestUndoOfRollbackByKubectl(t *testing.T) {
	p := newPool(t, "pasted-undo")
	b := badRollout(t, p)
	bad := b.state()
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback)), "Verified")
	b.undoByPasting()
	if b.state() != bad {
		t.Errorf("kubectl left\n%s\nin place of\n%s", b.state(), bad)
	}
}

func TestRestartReplacesEveryPod(t *testing.T) {
	p := newPool(t, "restart")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2)
	p.DaemonSet(b.pool, "fluentd")
	before := b.awaitReady("fluentd", 2)
	out := b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.Restart)), "Verified: 2 of 2 ready")
	if out.Undoable {
		t.Errorf("the restart can be undone: %+v", out)
	}
	for _, old := range before {
		_, err := p.Client.CoreV1().Pods(b.pool).Get(t.Context(), old.Name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			t.Errorf("%s is still there after the restart was verified: %v", old.Name, err)
		}
	}
	// kubectl's restart writes a time of its own, so its plan cannot be read back.
	other := p.DaemonSet(b.pool, "other")
	b.awaitReady("other", 2)
	if err := p.Paste(b.plan(b.awaitOffer(other, "", fixes.Restart)).Commands[0]); err != nil {
		t.Error(err)
	}
	b.until("it has a second template", func(d *diagnose.Diagnosis) bool { return d.DaemonSet(other).Generation == 2 })
}

func TestResumeRolloutEndsAPause(t *testing.T) {
	p := newPool(t, "resume")
	b, _, release := heldRollout(t, p)
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.PauseRollout)), "Verified: .*1 of 3")
	release()
	b.awaitReady("fluentd", 3)
	plan := b.plan(b.awaitOffer(b.fluentd(), "", fixes.ResumeRollout))
	b.says(plan.Effects, "restarts 2 pods")
	b.apply(plan, "Verified: 3 of 3 ready")
}

func TestRaiseRolloutBudgetPassesADeadNode(t *testing.T) {
	p := newPool(t, "budget")
	b, first, release := heldRollout(t, p)
	first.Die()
	release()
	b.awaitOffer(watch.NodeRef(first.Name), "node-silent", fixes.Cordon)
	b.ahead = 4 * time.Minute
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.RaiseRolloutBudget)), "Verified: 2 of 3 ready$")
	b.undo()
	b.says(b.state(), `"maxUnavailable":1`)
}

func TestUndoOfRollbackNeedsTheName(t *testing.T) {
	p := newPool(t, "undo-rollback")
	b := badRollout(t, p)
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback)), "Verified")
	plan, err := b.Undo(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	b.refuses(plan, "the template that was rolled back from")
	b.patience = 5 * time.Second
	b.apply(plan, "Applied, but not verified")
}

func TestRollbackAndItsUndoShowNoSecrets(t *testing.T) {
	p := newPool(t, "undo-secret")
	p.needs("ControllerRevisions")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)[0].OnPod(fakenode.CrashesOn("bad"))
	p.DaemonSet(b.pool, "fluentd")
	b.awaitReady("fluentd", 1)
	p.Patch("helm", b.fluentd(), `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"x:bad",`+
		`"args":["--password","hunter2"],"env":[{"name":"SINK","value":"hunter2"}]}]}}}}`)
	b.until("the new revision fails", func(d *diagnose.Diagnosis) bool {
		history := workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))
		return len(history) == 2 && history[0].Fails()
	})
	bad := workload.RolloutOf(b.Latest().Snapshot, b.Latest().DaemonSet(b.fluentd()))[0]
	rollback := b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback))
	b.apply(rollback, "Verified")
	p.Kubectl("delete", "controllerrevision", bad.Name, "-n", b.pool) // so that only a patch can put it back
	undo, err := b.Undo(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	shown := fmt.Sprint(rollback.Diff, rollback.Commands, undo.Diff, undo.Commands)
	b.says(shown, `env\[SINK\].*not shown`)
	if strings.Contains(shown, "hunter2") {
		t.Errorf("the previews show %s", shown)
	}
}
