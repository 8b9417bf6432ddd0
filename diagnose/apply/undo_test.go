package apply

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func TestUndoPassesOverChangesWithNothingLeftToUndo(t *testing.T) {
	p := newPool(t, "passed-over")
	b := newBench(t, p, demo.Scenario{})
	nodes := p.Pool(b.pool, 2)
	p.Pod(b.pool, "bare", nodes[0].Name)
	pod := b.awaitReady("bare", 1)[0]
	for _, suffix := range []string{"1", "2"} {
		b.apply(b.plan(b.awaitOffer(b.node(suffix), "", fixes.Cordon)), "Verified")
	}
	b.apply(b.plan(b.awaitOffer(pod.Ref(), "", fixes.DeletePods)), "Verified")
	p.colleagueRuns("uncordon", nodes[1].Name)
	plan := b.undo()
	b.says(plan.Title, "Cordon passed-over-1")
	b.says(plan.Warnings, "not the last change.*do not come back.*nothing left to undo")
	_, err := b.Undo(t.Context(), "")
	b.says(err, "no change to undo")
}

// The server takes the request, and never answers.
func TestACancelledFixDoesNotWaitForAHungServer(t *testing.T) {
	p := newPool(t, "hung")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	for method, want := range map[string]string{
		http.MethodGet: "nothing was changed: cancelled", http.MethodPatch: `uncertain whether.*\(cancelled\)`,
	} {
		b.front.Intercept(nil)
		plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon))
		ctx, interrupt := context.WithCancel(t.Context())
		var held atomic.Int64
		b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			hangs := r.Method == method || ctx.Err() != nil
			if !strings.HasSuffix(r.URL.Path, "/nodes/hung-1") || !hangs {
				next.ServeHTTP(w, r)
				return
			}
			held.Add(1)
			interrupt()
			<-r.Context().Done()
		})
		b.says(b.applyOnce(ctx, plan, true, func(Progress) {}).Text, want)
		if held.Load() != 1 {
			t.Errorf("after the interrupt, it waited on %d more requests", held.Load()-1)
		}
		interrupt()
	}
}

func TestAWriteWhoseAnswerIsLostIsReadBack(t *testing.T) {
	p := newPool(t, "answer-lost")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	plan := b.plan(b.awaitOffer(b.node("1"), "", fixes.Cordon))
	var writes atomic.Int64
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet {
			next.ServeHTTP(w, r)
			return
		}
		// This is the moment at which a killed process would leave the undo log.
		if entries, err := (&UndoLog{Dir: b.UndoLog.Dir}).Entries(); err != nil || !entries[0].uncertain() {
			t.Errorf("the write is not in the journal: %v", err)
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		if answer.Code == http.StatusConflict { // a heartbeat came between; it is the write that lands whose answer is lost
			w.WriteHeader(answer.Code)
			return
		}
		writes.Add(1)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	var said string
	out := b.applyOnce(t.Context(), plan, false, func(p Progress) { said += p.Text })
	if !out.Verified || !strings.Contains(said, "Uncertain") || writes.Load() != 1 {
		t.Errorf("%+v after %d writes, saying %s", out, writes.Load(), said)
	}
	b.front.Intercept(nil)
	// As if killed just then: only the plan and "sent" are on disk.
	lines := strings.SplitAfter(string(read(t, b.UndoLog.path(out.ID))), "\n")
	write(t, b.UndoLog.path(out.ID), []byte(lines[0]+lines[1]+lines[2][:5]))
	b.undo()
	if k.StoredNode().Spec.Unschedulable {
		t.Error("undo did not resolveUncertain the write")
	}
}

func TestAFixNeedsRightsAnUndoLogAndConsent(t *testing.T) {
	p := newPool(t, "refusals")
	plane := p.needs("RBAC")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1)[0]
	offer := b.awaitOffer(b.node("1"), "", fixes.Cordon)
	bob := &Fixer{Latest: b.Latest, UndoLog: b.UndoLog, Config: func() (*rest.Config, error) {
		return plane.Config(lab.Bob), nil
	}}
	p.Kubectl("create", "clusterrolebinding", "bob", "--clusterrole=kubevitals-read", "--user="+lab.Bob)
	lab.Await(t, func() error {
		plan, err := bob.Plan(t.Context(), offer)
		if err == nil && !strings.Contains(plan.Blocked, "needs patch on nodes") {
			t.Errorf("blocked: %q", plan.Blocked)
		}
		return err
	})
	dir := b.UndoLog.Dir
	b.UndoLog.Dir = filepath.Join(plane.CA, "not a directory")
	b.apply(b.plan(offer), "nothing was changed.*cannot write the journal")
	if k.StoredNode().Spec.Unschedulable {
		t.Error("it was changed without a journal")
	}
	b.UndoLog.Dir = dir
	b.Production = true
	if out := b.applyOnce(t.Context(), b.plan(offer), false, nil); !strings.Contains(out.Text, "production") {
		t.Errorf("without the name: %s", out.Text)
	}
	out := b.apply(b.plan(offer), "Verified")
	write(t, b.UndoLog.path(out.ID),
		bytes.Replace(read(t, b.UndoLog.path(out.ID)), []byte(b.Latest().Server.ID), []byte("elsewhere"), 1))
	if _, err := b.Undo(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "another cluster") {
		t.Errorf("got %v", err)
	}
}
