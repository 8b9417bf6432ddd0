// Package session joins a source to a history, the rules and a recorder, for
// the dashboard and the commands alike.
//
// A [Session] always has a latest diagnosis, and signals when there is a newer
// one. Readers take only the latest, so nothing can queue up behind a slow
// screen. A [Hub] holds one session for each context that has been visited.
package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/ui/alert"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/process"
	"kubevitals/watch/recording"
	"kubevitals/watch/words"
)

// A Session is one cluster, recording or dump.
type Session struct {
	// Name is the context's. Title is what to call the cluster, which a flag may have replaced.
	Name, Title string
	// Conn and Fixer are nil unless the source is a cluster.
	Conn  *cluster.Conn
	Fixer *apply.Fixer
	// Kubeconfig names a distribution's file that is in use.
	Kubeconfig string

	// contexts are all those of the kubeconfig.
	contexts []string

	options Options
	changed chan<- struct{}
	latest  atomic.Pointer[diagnose.Diagnosis]
	wake    chan struct{}
	tape    *recording.Tape // the source, if it is one
	notes   []string

	mu       sync.Mutex
	history  *watch.History
	recorder *recording.Recorder
	stop     context.CancelFunc // nil while paused
	stopped  chan struct{}
	focus    string
	trouble  error // why the recorder has no folder
	writeErr error // why it cannot write at present
	mutes    []mute
	drains   []*Drain

	judging sync.Mutex
	engine  diagnose.Engine
	tracker alert.Tracker
	alerts  chan<- alert.Event
	pager   *alert.Pager // nil if the settings have no command
	// everLive holds the streams that have been read, and lostSince is when one of them was lost.
	everLive  map[watch.Stream]bool
	lostSince time.Time
}

// ShortTitle is the title within that width, with what tells it from the kubeconfig's other contexts.
func (s *Session) ShortTitle(width int) string { return words.ShortContext(s.Title, s.contexts, width) }

// Latest never blocks.
func (s *Session) Latest() *diagnose.Diagnosis { return s.latest.Load() }

// resume starts watching, unless it already is.
func (s *Session) resume(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Conn == nil || s.stop != nil {
		return
	}
	for _, stream := range watch.Streams() {
		s.apply(watch.Observation{At: s.Conn.Now(), Status: &watch.Status{Stream: stream, State: watch.Loading}})
	}
	s.latest.Store(&diagnose.Diagnosis{Snapshot: s.history.Snapshot(s.Conn.Now())})
	ctx, s.stop = context.WithCancel(ctx)
	emit := func(o watch.Observation) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.observe(o)
		}
	}
	before, stopped := s.stopped, make(chan struct{})
	s.stopped = stopped
	go process.Guard(func() {
		defer close(stopped)
		if before != nil {
			<-before
		}
		var running sync.WaitGroup
		running.Go(process.Guard(func() { s.Conn.Watch(ctx, emit) }))
		running.Go(process.Guard(func() { s.Conn.Inspect(ctx, s.suspects, emit) }))
		running.Go(process.Guard(func() { s.flush(ctx) }))
		if s.pager != nil {
			running.Go(process.Guard(func() { s.pager.Run(ctx) }))
		}
		s.judge(ctx)
		running.Wait()
	})()
}

// pause stops watching without waiting, and leaves a gap in the history.
func (s *Session) pause(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
		s.interrupt(s.Conn.Now(), reason)
		s.latest.Store(&diagnose.Diagnosis{Snapshot: s.history.Snapshot(s.Conn.Now())})
	}
}

// interrupt opens a gap, if there was anything to lose sight of. The caller holds mu.
func (s *Session) interrupt(since time.Time, reason string) {
	if s.history.Status(watch.Nodes).State == watch.Live {
		for _, o := range watch.Interruption(since, s.Conn.Now(), reason) {
			s.apply(o)
		}
	}
}

func (s *Session) close() error {
	s.mu.Lock()
	if s.stop != nil {
		s.stop()
	}
	stopped := s.stopped
	s.mu.Unlock()
	if stopped != nil {
		<-stopped
	}
	if s.tape != nil {
		return s.tape.Close()
	}
	if s.recorder != nil {
		return s.recorder.Close()
	}
	return nil
}

// observe takes an observation from the cluster. The caller holds mu.
func (s *Session) observe(o watch.Observation) {
	o = o.Safe()
	if o.Server != nil && s.recorder == nil {
		s.startRecording(o)
	}
	s.apply(o)
	if !routine(o) {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

// routine reports whether it can wait for the next judgement that is due: lists, heartbeats and periodic readings can.
func routine(o watch.Observation) bool {
	reading := o.Sample != nil || o.Probe != nil || o.Calls != nil || o.Vitals != nil ||
		o.Health != nil || o.Metrics != nil
	return o.Status == nil && (o.Op == watch.Listed || o.Lease != nil || o.Alive || reading)
}

func (s *Session) apply(o watch.Observation) {
	s.history.Apply(o)
	if s.recorder != nil {
		s.recorder.Add(o)
	}
}

// Focus names the node whose statistics the operator is looking at.
func (s *Session) Focus(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.focus = node
}

func (s *Session) suspects() (*watch.Snapshot, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Latest().Snapshot, s.focus
}
