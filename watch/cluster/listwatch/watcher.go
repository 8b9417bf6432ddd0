// Package listwatch lists and watches each source, and says when it cannot.
//
// A watcher keeps one link to the server: a context that ends when the connection is found dead. On each link,
// a stream for each source lists once and then watches, and turns what it reads into observations.
//
// The package does not use client-go's informers. They hold a whole list in memory, hide
// a dead watch, and report a relist's differences as if they had been seen to happen.
package listwatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/process"
	"kubevitals/watch/source"
)

// minSuspension is the pause after which we take ourselves to have been suspended.
const minSuspension = 3 * time.Second

var errAsleep = errors.New("this process was suspended")

// A watcher runs the streams over a link, and makes a new link when the old one dies.
// While there is no link, only the watcher's own attempts to connect reach the server.
type watcher struct {
	Options
	client      *transport.Client
	streams     []*stream
	suspects    suspects
	lastRunning atomic.Pointer[time.Time] // when this process was last known to be running

	mu         sync.Mutex // orders observations, and guards the streams' state
	emit       func(watch.Observation)
	cancelLink context.CancelCauseFunc // ends the present link
	server     watch.Server
	// previewed is set once the pods that matter most have been listed.
	previewed bool
}

// Options say what to follow.
type Options struct {
	Sources []*source.Source
	// Home is the namespace to fall back on if we may not list all namespaces.
	Home string
	// Grace, if not zero, overrides the node grace period.
	Grace time.Duration
	// Scope may be nil.
	Scope *Scope
	// Wake ends a backoff.
	Wake <-chan struct{}
}

// Run emits the cluster's observations, one at a time, until ctx is done.
// It reports every failure as a stream's status, and retries for ever.
func Run(ctx context.Context, c *transport.Client, o Options, emit func(watch.Observation)) {
	w := &watcher{Options: o, client: c, emit: emit}
	for _, from := range o.Sources {
		status := watch.Status{Stream: from.Name, State: watch.Loading}
		w.streams = append(w.streams, &stream{watcher: w, Source: from, namespace: from.Namespace, status: status})
		if from.Optional() { // a history knows of the others from the start
			emit(watch.Observation{At: c.Now(), Status: &status})
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	w.noteRunning()
	running.Go(process.Guard(func() {
		for sleep(ctx, time.Second) {
			w.mu.Lock()
			w.checkAwake()
			w.mu.Unlock()
		}
	}))

	for retry := newBackoff(); ctx.Err() == nil; {
		began := time.Now()
		err := w.runLink(ctx)
		c.HangUp()
		// After a link that has lasted, the waits start short again.
		if time.Since(began) > time.Minute {
			retry = newBackoff()
		}
		select {
		case <-ctx.Done():
		case <-o.Wake:
		case <-time.After(retryDelay(retry, err)):
		}
	}
}

// runLink connects, and runs the streams until something cuts the link. It returns the cause.
func (w *watcher) runLink(ctx context.Context) error {
	link, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.mu.Lock()
	w.cancelLink = cancel
	w.mu.Unlock()

	var running sync.WaitGroup
	err := w.connect(link)
	if err == nil {
		for _, s := range w.streams {
			// A server checks rights before it looks for the resource. If it is too old to have Leases, asking for them would
			// give Forbidden and not NotFound.
			if s.IsNewerThan(w.server) {
				s.report(link, watch.Unserved, "")
				continue
			}
			running.Go(process.Guard(func() { s.run(link) }))
		}
		err = w.monitorLink(link)
	}
	if ctx.Err() == nil {
		w.cut(transport.CauseOr(link, err))
	}
	running.Wait()
	if transport.StatusCode(context.Cause(link)) == http.StatusUnauthorized {
		const accepted = false // The server has rejected the login plugin's credentials.
		w.client.Plugin.NoteAccepted(accepted)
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
	w.cancelLink(err)
	for _, s := range w.streams {
		if s.status.State != watch.Unserved && s.status.State != watch.Forbidden {
			s.fail(err)
		}
	}
}

func (w *watcher) noteRunning() {
	now := time.Now()
	w.lastRunning.Store(&now)
}

// checkAwake cuts the link if this process has been suspended. It must come before any observation: after
// a suspension, the first heartbeat to be read would make all the unread ones look late. A stopped
// process shows on the monotonic clock, and a sleeping laptop only on the wall clock.
func (w *watcher) checkAwake() {
	last := *w.lastRunning.Load()
	byWallClock := time.Now().Round(0).Sub(last.Round(0)) // Round(0) drops the monotonic reading
	paused := max(time.Since(last), byWallClock)
	if paused < time.Second/2 {
		return
	}
	hasConnected := w.server.ID != ""
	if paused > minSuspension && hasConnected {
		w.cutLocked(errAsleep)
	}
	w.noteRunning()
}

// send emits o unless o is empty, and moves the stream to version unless version is empty.
// It reports whether the stream's status has yet to be set to Live.
func (w *watcher) send(link context.Context, s *stream, o watch.Observation, version string) (waiting bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkAwake()
	if link.Err() != nil {
		return false
	}
	now := w.client.Now()
	if o != (watch.Observation{}) {
		o.At = now
		o.Lease = w.server.DropStaleStamp(o.Lease) // a stale stamp would also swell recordings
		s.lastChange = now
		w.emit(o)
	}
	if version != "" {
		s.version = version
		s.lastCurrent = now
	}
	return s.status.State != watch.Live
}

// report sets the stream's status, unless the link has been cut.
func (s *stream) report(link context.Context, state watch.State, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if link.Err() == nil {
		s.setStatus(state, reason)
	}
}

// setStatus emits the status if it is news. A stream that never loaded cannot be Stale, so it becomes Failed instead.
// The caller holds mu.
func (s *stream) setStatus(state watch.State, reason string) {
	status := watch.Status{Stream: s.Name, State: state, Reason: reason}
	switch {
	case state == watch.Live:
		s.loaded = true
		if s.limited {
			status.Reason = fmt.Sprintf("only the first %d earlier %s were read", s.ListLimit, s.Resource)
		}
		if s.Confinable { // the stream may have fallen back on one namespace
			status.Namespace = s.namespace
		}
	case state == watch.Forbidden:
		s.loaded = false
	case state == watch.Stale && s.loaded:
		status.Since = s.lastCurrent
		status.Namespace = s.status.Namespace
	case state == watch.Stale:
		status.State = watch.Failed
	}
	if status != s.status {
		s.status = status
		s.emit(watch.Observation{At: s.client.Now(), Status: &status})
	}
}

// newBackoff doubles from a quarter of a second to about ten, with jitter so that
// many dashboards do not return together.
func newBackoff() *wait.Backoff {
	return &wait.Backoff{Duration: time.Second / 4, Factor: 2, Steps: 5, Jitter: 0.25}
}

// retryDelay is the backoff's next step, or longer if the server asks for that.
func retryDelay(b *wait.Backoff, err error) time.Duration {
	if r, ok := errors.AsType[*transport.Refusal](err); ok {
		return max(b.Step(), wait.Jitter(min(r.RetryAfter, time.Minute), b.Jitter))
	}
	return b.Step()
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
