package apply

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch/demo"
)

// On a slow link, news of pods may come well after news of nodes and DaemonSets. No fix is verified by pods that are
// out of date.

// A stallingWriter passes an answer on until it is stalled, and then holds the rest back for good.
type stallingWriter struct {
	http.ResponseWriter
	request context.Context
	stalled *atomic.Bool
}

func (w stallingWriter) Write(data []byte) (int, error) {
	if w.stalled.Load() {
		<-w.request.Done()
		return 0, w.request.Err()
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the front flush what was written.
func (w stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// stallPods gives the fixer a new view, in which the pods stay as they are now.
func (b *bench) stallPods() {
	var watching, stalled atomic.Bool
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/pods") {
			w = stallingWriter{w, r.Context(), &stalled}
			watching.Store(true)
		}
		next.ServeHTTP(w, r)
	})
	b.startWatching()
	b.until("the pods are watched", func(*diagnose.Diagnosis) bool { return watching.Load() })
	stalled.Store(true)
}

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
