package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/internal/crash"
	"kubevitals/watch"
)

// asleep is the pause after which we take ourselves to have been suspended.
const asleep = 3 * time.Second

var errAsleep = errors.New("this process was suspended")

// A watcher runs the streams over a link, and makes a new link when one dies.
// While there is none, only its own attempts reach the server.
type watcher struct {
	conn    *Conn
	streams []*stream
	home    string       // the namespace to fall back on
	traffic atomic.Int64 // bytes received on all streams
	ticked  atomic.Pointer[time.Time]

	mu     sync.Mutex // orders observations, and guards the streams' state
	emit   func(watch.Observation)
	sever  context.CancelCauseFunc
	server watch.Server
}

// Watch emits the cluster's observations, one at a time, until ctx is done.
// It reports every failure as a stream's status, and retries for ever.
func (c *Conn) Watch(ctx context.Context, emit func(watch.Observation)) {
	c.mu.Lock()
	w := &watcher{conn: c, emit: emit, home: c.target.Namespace}
	c.mu.Unlock()
	const core = "/api/v1"
	w.streams = []*stream{
		{name: watch.Nodes, groups: []string{core}},
		{name: watch.Leases, groups: []string{"/apis/coordination.k8s.io/v1", "/apis/coordination.k8s.io/v1beta1"}, namespace: corev1.NamespaceNodeLease},
		{name: watch.DaemonSets, groups: []string{"/apis/apps/v1"}},
		{name: watch.Namespaces, groups: []string{core}},
		{name: watch.Pods, groups: []string{core}},
		{name: watch.Events, groups: []string{core}, minor: true},
		{name: watch.CSRs, groups: []string{"/apis/certificates.k8s.io/v1", "/apis/certificates.k8s.io/v1beta1"}, minor: true},
	}
	for _, s := range w.streams {
		s.watcher, s.status = w, watch.Status{Stream: s.name, State: watch.Loading}
	}
	var running sync.WaitGroup
	defer running.Wait()
	w.tick()
	running.Go(crash.Guard(func() {
		for sleep(ctx, time.Second) {
			w.mu.Lock()
			w.checkAwake()
			w.mu.Unlock()
		}
	}))

	for retry := (backoff{}); ctx.Err() == nil; {
		began := time.Now()
		err := w.link(ctx)
		c.hangUp()
		if time.Since(began) > time.Minute {
			retry = backoff{}
		}
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-time.After(retry.next(err)):
		}
	}
}

// link connects, and runs the streams until something cuts it.
func (w *watcher) link(ctx context.Context) error {
	link, sever := context.WithCancelCause(ctx)
	defer sever(nil)
	w.mu.Lock()
	w.sever = sever
	w.mu.Unlock()

	var running sync.WaitGroup
	err := w.connect(link)
	if err == nil {
		for _, s := range w.streams {
			// Authorization comes before routing: without this, a server with no Leases would deny them.
			if s.name == watch.Leases && w.server.PredatesLeases() {
				s.report(link, watch.Unserved, "")
				continue
			}
			running.Go(crash.Guard(func() { s.run(link) }))
		}
		err = w.guard(link)
	}
	if ctx.Err() == nil {
		w.cut(causeOr(link, err))
	}
	running.Wait()
	if code(context.Cause(link)) == http.StatusUnauthorized {
		w.conn.plugin.verdict(false)
	}
	return context.Cause(link)
}

// cut ends the link and marks every stream at once.
func (w *watcher) cut(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutLocked(err)
}

func (w *watcher) cutLocked(err error) {
	w.sever(err)
	reason := w.conn.explain(err)
	for _, s := range w.streams {
		if s.status.State != watch.Unserved && s.status.State != watch.Forbidden {
			s.setStatus(watch.Stale, reason)
		}
	}
}

func (w *watcher) tick() {
	now := time.Now()
	w.ticked.Store(&now)
}

// checkAwake must come before any observation: after a suspension, the first
// heartbeat to be read would make all the unread ones look late. A stopped
// process shows on the monotonic clock, a sleeping laptop only on the wall's.
func (w *watcher) checkAwake() {
	last := *w.ticked.Load()
	if paused := max(time.Since(last), time.Now().Round(0).Sub(last.Round(0))); paused > asleep && w.server.ID != "" {
		w.cutLocked(errAsleep)
	} else if paused < time.Second/2 {
		return
	}
	w.tick()
}

// send emits o, unless it is empty, and moves the stream to version, unless
// that is. It reports whether the stream is waiting to be called live.
func (w *watcher) send(link context.Context, s *stream, o watch.Observation, version string) (waiting bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkAwake()
	if link.Err() != nil {
		return false
	}
	now := w.conn.Now()
	if o != (watch.Observation{}) {
		o.At, o.Lease, s.heard = now, w.server.Trusted(o.Lease), now // a stale stamp would also swell recordings
		w.emit(o)
	}
	if version != "" {
		s.version, s.good = version, now
	}
	return s.status.State != watch.Live
}

func (s *stream) report(link context.Context, state watch.State, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if link.Err() == nil {
		s.setStatus(state, reason)
	}
}

// setStatus emits the status if it is news. The caller holds mu.
func (s *stream) setStatus(state watch.State, reason string) {
	status := watch.Status{Stream: s.name, State: state, Reason: reason}
	switch {
	case state == watch.Live:
		s.loaded = true
		if s.limited {
			status.Reason = fmt.Sprintf("only the first %d earlier events were read", maxEvents)
		}
		if s.name != watch.Leases {
			status.Namespace = s.namespace
		}
	case state == watch.Forbidden:
		s.loaded = false
	case state == watch.Stale && s.loaded:
		status.Since, status.Namespace = s.good, s.status.Namespace
	case state == watch.Stale:
		status.State = watch.Failed
	}
	if status != s.status {
		s.status = status
		s.emit(watch.Observation{At: s.conn.Now(), Status: &status})
	}
}

// backoff doubles from a quarter of a second to about ten, with jitter so that
// many dashboards do not return together.
type backoff struct{ failures int }

func (b *backoff) next(err error) time.Duration {
	wait := time.Second / 4 << min(b.failures, 5)
	b.failures++
	if r, ok := errors.AsType[*refusal](err); ok {
		wait = max(wait, min(r.retryAfter, time.Minute))
	}
	return wait + rand.N(wait/4)
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
