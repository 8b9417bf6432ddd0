//go:build unix

package cluster_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/lab"
)

// undisturbed fails at once if a stream is cut off or a node is late, and otherwise asks done.
func undisturbed(t *testing.T, done func(*watch.Snapshot) bool) func(*watch.Snapshot) bool {
	return func(s *watch.Snapshot) bool {
		_, stale := s.InState(watch.Stale)
		_, failed := s.InState(watch.Failed)
		if stale || failed || len(s.Gaps) > 0 || len(alarms(s)) > 0 {
			t.Fatalf("with %d pods: %v; %v; gaps %v", s.PodCount, s.BlindStreams(), alarms(s), s.Gaps)
		}
		return done(s)
	}
}

func TestASlowLinkIsNotADeadOne(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	p.Pool("n", 5)
	const pods = 40 // which is a megabyte that does not compress
	for i := range pods {
		p.Pod("n", fmt.Sprint("p", i), "n-1", func(pod *corev1.Pod) {
			pod.Annotations = map[string]string{}
			for j := range 1200 {
				pod.Annotations[fmt.Sprint("a", j%10)] += rand.Text()
			}
		})
	}
	p.Until(func() bool { return p.Runs("n", fmt.Sprint("p", pods-1)) })
	slow := func(t *testing.T) (*lab.Link, *lab.Watcher) {
		t.Parallel()
		link := p.Link()
		link.Shape(30e3, 150*time.Millisecond)
		return link, lab.StartWatching(t, link.Target())
	}
	t.Run("it loads, and heartbeats that wait behind that make no node late", func(t *testing.T) {
		_, w := slow(t)
		loaded := w.Await("loaded", undisturbed(t, allLive))
		w.Await("beating afterwards", undisturbed(t, func(s *watch.Snapshot) bool {
			return s.Heard.Sub(loaded.Now) > lab.Grace && s.PodCount >= pods
		}))
	})
	t.Run("it dies in the middle", func(t *testing.T) {
		link, w := slow(t)
		w.Await("loading pods", undisturbed(t, func(s *watch.Snapshot) bool { return s.PodCount > pods/4 }))
		link.Toggle()
		began := time.Now()
		w.Await("stale", (*watch.Snapshot).CutOff)
		t.Logf("stale after %v", time.Since(began).Round(100*time.Millisecond))
	})
}

// holding keeps a reply's headers back until there is a body, as some proxies do.
type holding struct {
	http.ResponseWriter
	wrote atomic.Bool
}

func (h *holding) Write(p []byte) (int, error) {
	h.wrote.Store(true)
	return h.ResponseWriter.Write(p)
}

func (h *holding) Flush() {
	if h.wrote.Load() {
		_ = http.NewResponseController(h.ResponseWriter).Flush()
	}
}

func TestAProxyThatHoldsHeadersAndDropsBookmarksCostsNothing(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	p.Pool("n", 2)
	front := p.Front()
	var lists atomic.Int64
	var places sync.Map
	front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		query := r.URL.Query()
		ofNamespaces := strings.HasSuffix(r.URL.Path, "/namespaces")
		switch {
		case ofNamespaces && query.Has("watch"):
			places.Store(query.Get("resourceVersion"), true)
		case ofNamespaces && query.Get("limit") == "1000":
			lists.Add(1)
		}
		query.Del("allowWatchBookmarks")
		r.URL.RawQuery = query.Encode()
		next.ServeHTTP(&holding{ResponseWriter: w}, r)
	})
	// No namespace changes, so only we can move our place among them, before the server forgets it.
	lab.StartWatching(t, front.Target(lab.Admin)).Await("moving on", undisturbed(t, func(s *watch.Snapshot) bool {
		count := 0
		for range places.Range {
			count++
		}
		return allLive(s) && count >= 2
	}))
	if lists.Load() != 1 {
		t.Errorf("the namespaces were listed %d times", lists.Load())
	}
}
