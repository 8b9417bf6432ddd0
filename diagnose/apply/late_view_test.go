package apply

import (
	"context"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch/demo"
)

// On a slow link, news of one kind may come well after news of another, or after the answer to a read. No fix is
// planned or verified by what is out of date.

// A stall holds back a watch's news, from its beginning until its end.
type stall struct {
	begun atomic.Bool
	ended context.Context
	end   context.CancelFunc
}

// A stallingWriter passes an answer on, but for the time of its stall.
type stallingWriter struct {
	http.ResponseWriter
	request context.Context
	stall   *stall
}

func (w stallingWriter) Write(data []byte) (int, error) {
	if w.stall.begun.Load() {
		select {
		case <-w.stall.ended.Done():
		case <-w.request.Done():
			return 0, w.request.Err()
		}
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the front flush what was written.
func (w stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// prepareStall gives the fixer a new view, whose watch of that resource can be stalled.
func (b *bench) prepareStall(resource string) *stall {
	s := new(stall)
	s.ended, s.end = context.WithCancel(b.Context())
	var watching atomic.Bool
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("watch") && path.Base(r.URL.Path) == resource {
			w = stallingWriter{w, r.Context(), s}
			watching.Store(true)
		}
		next.ServeHTTP(w, r)
	})
	b.startWatching()
	b.until("the watch has begun", func(*diagnose.Diagnosis) bool { return watching.Load() })
	return s
}

// stallPods gives the fixer a new view, in which the pods stay as they are now.
func (b *bench) stallPods() { b.prepareStall("pods").begun.Store(true) }

func TestRestartIsNotVerifiedByThePodThatItReplaced(t *testing.T) {
	p := newPool(t, "late-restart")
	b := newBench(t, p, demo.Scenario{})
	kubelet := p.Pool(b.pool, 1)[0]
	p.DaemonSet(b.pool, "fluentd")
	b.awaitReady("fluentd", 1)
	kubelet.OnPod(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }) // No new pod starts.
	b.stallPods()
	generation := b.Latest().DaemonSet(b.fluentd()).Generation
	plan := b.plan(b.awaitOffer(b.fluentd(), "", fixes.Restart))
	b.when(plan, "not yet verified", func(stop func()) {
		b.until("the controller has replaced the pod", func(d *diagnose.Diagnosis) bool {
			ds := d.DaemonSet(b.fluentd())
			return ds.Generation > generation && !ds.StatusOutdated && ds.Updated == 1
		})
		if achieved, text := plan.result(b.Latest(), workload.Goal{}); achieved {
			t.Errorf("verified with %q, though the new pod has not started", text)
		}
		stop()
	})
}

func TestDrainIsNotVerifiedWhileAPodThatWeHaveNotSeenStays(t *testing.T) {
	p := newPool(t, "late-pod")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1)
	b.stallPods()
	p.Pod(b.pool, "newcomer", b.node("1").Name)
	b.apply(b.drainOf("1"), "(?i)not verified.*1 pod not in the plan stayed.*, so drain again")
}

func TestUndoIsNotPlannedFromAnOlderDaemonSet(t *testing.T) {
	b := badRollout(t, newPool(t, "late-undo"))
	daemonSets := b.prepareStall("daemonsets")
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.PauseRollout)), "Verified")
	b.apply(b.plan(b.awaitOffer(b.fluentd(), "", fixes.Rollback)), "Verified")
	daemonSets.begun.Store(true)
	b.undo() // The bad template is back, and paused.
	b.until("its revision shows", func(d *diagnose.Diagnosis) bool {
		return workload.RolloutOf(d.Snapshot, d.DaemonSet(b.fluentd()))[0].Images[0] == "second:bad"
	})
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if path.Base(r.URL.Path) == "fluentd" {
			daemonSets.end()
		}
		next.ServeHTTP(w, r)
	})
	resume, err := b.Undo(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	b.says(resume.ReasonsToTypeName, "have failed")
}
