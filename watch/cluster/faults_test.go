//go:build unix

package cluster_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/lab"
)

func allLive(s *watch.Snapshot) bool { return len(s.BlindStreams()) == 0 }

func isBeating(s *watch.Snapshot) bool { return len(s.Nodes) > 0 && len(s.Nodes[0].Beats) > 1 }

// alarms describes each node that is late.
func alarms(s *watch.Snapshot) (ids []string) {
	for _, n := range s.Nodes {
		if s.Late(n) {
			ids = append(ids, n.Name+" is late")
		}
	}
	return ids
}

// outlast demands that a fault shows as a stale stream whose reason matches, and is survived as a gap.
func outlast(t *testing.T, w *lab.Watcher, reason string, fault, repair func()) {
	t.Helper()
	before := w.Await("live, with a node", func(s *watch.Snapshot) bool { return allLive(s) && len(s.Nodes) > 0 })
	fault()
	began := time.Now()
	stale := w.Await("stale: "+reason, func(s *watch.Snapshot) bool {
		status, ok := s.InState(watch.Stale)
		return ok && regexp.MustCompile(reason).MatchString(status.Reason)
	})
	t.Logf("stale after %v", time.Since(began).Round(100*time.Millisecond))
	if later := w.Snapshot(time.Hour); stale.CutOff() && later.CutOff() && later.Lag(later.Nodes[0]) > time.Minute {
		t.Errorf("nodes age while we are cut off: %v", later.Lag(later.Nodes[0]))
	}
	repair()
	after := w.Await("live again", allLive)
	if late := alarms(after); len(late) > 0 && after.Heard.Sub(after.Resumed) < lab.Grace/2 {
		t.Errorf("the gap gave %v", late)
	}
	if stale.CutOff() && (len(after.Gaps) <= len(before.Gaps) || after.Gaps[len(after.Gaps)-1].To.IsZero()) {
		t.Errorf("gaps went from %v to %v", before.Gaps, after.Gaps)
	}
}

func watching(r *http.Request, resource string) bool {
	return strings.HasSuffix(r.URL.Path, resource) && r.URL.Query().Has("watch")
}

func outlastDeadStream(t *testing.T, front *lab.Front, w *lab.Watcher) {
	t.Helper()
	outlast(t, w, "no answer", func() {
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if watching(r, "daemonsets") {
				<-r.Context().Done()
				return
			}
			next.ServeHTTP(w, r)
		})
	}, func() {
		w.Await("stale in that stream alone", func(s *watch.Snapshot) bool {
			return s.Streams[watch.Nodes].State == watch.Live && s.Streams[watch.DaemonSets].State == watch.Stale
		})
		front.Intercept(nil)
	})
}

// Such nodes' heartbeats look as old as heartbeats that have waited on a slow link, which excuses every other silence.
func TestNodesWithSlowClocksHideNoDeadStream(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	for _, k := range p.Pool("n", 5) {
		k.Skew(-time.Minute)
	}
	front := p.Front()
	w := lab.Watch(t, front.Target(lab.Admin))
	w.Await("many old heartbeats", func(s *watch.Snapshot) bool {
		return !slices.ContainsFunc(s.Nodes, func(n *watch.NodeRecord) bool { return len(n.Beats) < 4 })
	})
	outlastDeadStream(t, front, w)
}

// A busy server ends a watch whose buffer a burst has filled. That loses nothing, and so is no gap.
func TestAWatchThatABusyServerEndsIsResumedWithoutAGap(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.Middle, lab.Options{Bare: true})
	p.Pool("n", 3)
	front := p.Front()
	var watches atomic.Int64
	const endedEarly = 3
	front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !watching(r, "kube-node-lease/leases") || watches.Add(1) > endedEarly {
			next.ServeHTTP(w, r)
		}
	})
	s := lab.Watch(t, front.Target(lab.Admin)).Await("beating", isBeating)
	if len(s.Gaps) > 0 || watches.Load() <= endedEarly {
		t.Errorf("%d watches left the gaps %v", watches.Load(), s.Gaps)
	}
}

func TestASickControlPlaneIsNeverShownAsLive(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	p.Pool("n", 3)
	w := lab.Watch(t, p.Target(lab.Admin))
	for _, component := range []string{lab.APIServer, lab.Etcd} {
		t.Run("frozen "+component, func(t *testing.T) {
			outlast(t, w, "no answer", func() { p.Signal(component, syscall.SIGSTOP) }, func() {
				p.Signal(component, syscall.SIGCONT)
			})
		})
	}
	t.Run("killed and restarted", func(t *testing.T) {
		outlast(t, w, "connection refused", func() { p.Kill(lab.APIServer) }, func() { p.Restart(lab.APIServer) })
	})
}

func TestASickNetworkIsNeverShownAsLive(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.Middle, lab.Options{Bare: true})
	p.Pool("n", 3)
	p.DaemonSet("n", "agent")
	through := func(t *testing.T) (*lab.Front, *lab.Watcher) {
		t.Parallel()
		front := p.Front()
		return front, lab.Watch(t, front.Target(lab.Admin))
	}
	t.Run("a link that drops everything", func(t *testing.T) {
		t.Parallel()
		link := p.Link()
		outlast(t, lab.Watch(t, link.Target()), "no answer", link.Toggle, link.Toggle)
	})
	for _, code := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			front, w := through(t)
			var lists atomic.Int64
			outlast(t, w, strconv.Itoa(code), func() {
				front.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "sick", code) })
			}, func() {
				front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if r.URL.Query().Get("limit") == "1000" {
						lists.Add(1)
					}
					next.ServeHTTP(w, r)
				})
			})
			if lists.Load() > 0 || front.Requests() > 150 {
				t.Errorf("a sick server got %d relists among %d requests", lists.Load(), front.Requests())
			}
		})
	}
	t.Run("one dead stream", func(t *testing.T) {
		front, w := through(t)
		outlastDeadStream(t, front, w)
	})
	t.Run("a heartbeat stream that opens and says nothing", func(t *testing.T) {
		t.Parallel()
		front := p.Front()
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !watching(r, "leases") {
				next.ServeHTTP(w, r)
			} else if http.NewResponseController(w).Flush() == nil {
				<-r.Context().Done()
			}
		})
		w := lab.Watch(t, front.Target(lab.Admin))
		behind := func(s *watch.Snapshot) bool {
			return s.CutOff() && strings.Contains(s.Streams[watch.Leases].Reason, "behind")
		}
		if s := w.Await("behind", behind); len(alarms(s)) > 0 {
			t.Errorf("%v, %v", alarms(s), s.BlindStreams())
		}
	})
	t.Run("watches that end as soon as they open", func(t *testing.T) {
		front, w := through(t)
		outlast(t, w, "ended as soon as it opens", func() {
			front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !watching(r, "daemonsets") {
					next.ServeHTTP(w, r)
				}
			})
		}, func() { front.Intercept(nil) })
	})
	t.Run("an expired resourceVersion", func(t *testing.T) {
		front, w := through(t)
		outlast(t, w, "no longer has our place", func() {
			front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if watching(r, "pods") {
					fmt.Fprint(w, `{"type":"ERROR","object":{"kind":"Status","code":410}}`)
					return
				}
				next.ServeHTTP(w, r)
			})
		}, func() {
			owner := []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "u", Controller: new(true)},
			}
			p.Pod("n", "unseen", "n-1", func(pod *corev1.Pod) { pod.OwnerReferences = owner })
			s := w.Await("relisted", func(s *watch.Snapshot) bool { return len(s.DaemonSets[0].Pods) == 1 })
			if churn := s.DaemonSets[0].Total; churn != (watch.Churn{}) {
				t.Errorf("a relist was counted as %v", churn)
			}
			front.Intercept(nil)
		})
	})
	t.Run("a server whose clock differs from ours", func(t *testing.T) {
		t.Parallel()
		front := p.Front()
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			w.Header().Set("Date", time.Now().Add(-3*time.Hour).UTC().Format(http.TimeFormat))
			next.ServeHTTP(w, r)
		})
		s := lab.Watch(t, front.Target(lab.Admin)).Await("beating", isBeating)
		if off := time.Since(s.Now).Round(time.Hour); off != 3*time.Hour || len(alarms(s)) > 0 {
			t.Errorf("our time is %v off the wall clock, with %v", off, alarms(s))
		}
	})
}
