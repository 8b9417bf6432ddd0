package apply

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func TestUndoOfCordonLeavesAColleaguesCordon(t *testing.T) {
	b, early := previewUndoOfCordon(t, "their-cordon")
	b.cluster.colleagueRuns("uncordon", b.node("1").Name)
	b.cluster.colleagueRuns("cordon", b.node("1").Name)
	b.apply(early, "nothing was changed.*has been cordoned by someone else")
	_, err := b.Undo(t.Context(), "")
	b.says(err, "someone has set another since")
	if !b.cordoned("1") {
		t.Error("their cordon was lifted")
	}
}

// answerReplays has the front answer the watches by which a fix replays one node's changes.
func (b *bench) answerReplays(answer lab.Interceptor) {
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		query := r.URL.Query()
		if query.Has("watch") && strings.HasPrefix(query.Get("fieldSelector"), "metadata.name="+b.pool) {
			w.Header().Set("Content-Type", "application/json")
			answer(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// forgotten is a server's answer to a watch from a version that it no longer remembers.
func forgotten(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	_, _ = io.WriteString(w, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","code":410}}`)
}

// previewUndoOfCordon cordons the pool's one node, and previews the undo, which needs only one key.
func previewUndoOfCordon(t *testing.T, pool string) (*bench, *Plan) {
	b := newBench(t, newPool(t, pool), demo.Scenario{})
	b.cluster.Pool(b.pool, 1)
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon)), "Verified")
	undo, err := b.Undo(t.Context(), "")
	if err != nil || len(undo.ReasonsToTypeName) > 0 {
		t.Fatalf("our own cordon is not one key to lift: %v %+v", err, undo)
	}
	return b, undo
}

// replaceCordon is a colleague who lifts the cordon of the pool's first node, and sets another.
func (b *bench) replaceCordon() {
	name := b.node("1").Name
	b.cluster.colleagueRuns("uncordon", name)
	b.until("the cordon is gone", func(d *diagnose.Diagnosis) bool { return !d.Node(name).Node.Unschedulable })
	b.cordon("1")
}

func TestUndoOfCordonLeavesACordonThatOnlyOurWatchSawReplaced(t *testing.T) {
	b, early := previewUndoOfCordon(t, "forgotten-cordon")
	b.answerReplays(forgotten)
	b.replaceCordon()
	b.apply(early, "nothing was changed.*has been cordoned by someone else")
	_, err := b.Undo(t.Context(), "")
	b.says(err, "someone has set another since")
}

func TestUndoOfCordonAsksAgainOnceTheServerCannotTell(t *testing.T) {
	b, early := previewUndoOfCordon(t, "doubted-cordon")
	b.answerReplays(forgotten)
	b.cluster.Patch("kubectl", b.node("1"), `{"metadata":{"labels":{"touched":"yes"}}}`)
	if serverNamesWriters := b.Latest().Node(b.node("1").Name).Node.Cordoner != ""; serverNamesWriters {
		b.apply(early, "Verified")
		return
	}
	b.apply(early, "nothing was changed.*can no longer tell; preview the undo again")
	again, err := b.Undo(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	b.refuses(again, "cannot tell whether the cordon of doubted-cordon-1 is still ours")
	b.apply(again, "Verified")
}

func TestUndoOfCordonResumesAReplayThatEndsEarly(t *testing.T) {
	b, early := previewUndoOfCordon(t, "resumed-cordon")
	var replays atomic.Int32
	b.answerReplays(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if replays.Add(1) > 1 { // The first ends with no event.
			next.ServeHTTP(w, r)
		}
	})
	b.cluster.Patch("kubectl", b.node("1"), `{"metadata":{"labels":{"touched":"yes"}}}`)
	b.apply(early, "Verified")
	if replays.Load() < 2 {
		t.Error("the replay was not resumed")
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
