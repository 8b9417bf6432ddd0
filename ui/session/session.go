// Package session joins a source to a history, the rules and a recorder, for the dashboard and the commands alike.
//
// A [Session] always has a latest diagnosis, and signals when there is a newer one. Readers take only the latest, so
// nothing can queue up behind a slow screen. A [Hub] holds one session for each context that has been visited.
//
// Whatever else a page needs from the cluster, such as a log or an object's YAML, it fetches through the session too.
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
	// Name is the context's name. Title is what to call the cluster, which differs if a flag has replaced the server.
	Name, Title string
	// Fixer is nil unless the source is a cluster.
	Fixer *apply.Fixer
	// Kubeconfig is the path of a distribution's own kubeconfig, if that is in use.
	Kubeconfig string

	// The source is either conn, a live cluster, or tape, a recording or a dump that was opened from a file.
	conn *cluster.Conn
	tape *recording.Tape
	// damageNotes says which parts of the tape could not be read.
	damageNotes []string
	// allContexts names every context of the kubeconfig.
	// contextNamespace is that of the kubeconfig's context.
	contextNamespace string
	allContexts      []string
	options          Options
	firstLoad        *firstLoad

	latest atomic.Pointer[diagnose.Diagnosis]
	// changed tells the screen of a newer diagnosis, and urgent asks for a diagnosis before the next is due.
	changed chan<- struct{}
	urgent  chan struct{}

	mu       sync.Mutex // guards the fields of this group
	history  *watch.History
	recorder *recording.Recorder
	// stopWatching is nil while the session is paused. stopped is closed once the last watch has ended.
	stopWatching context.CancelFunc
	stopped      chan struct{}
	focusedNode  string
	// historyDirErr is why the recorder has no folder, and writeErr is why it cannot write at present.
	historyDirErr, writeErr error
	mutes                   []mute
	drains                  []*Drain

	diagnosing sync.Mutex // guards the fields of this group
	engine     diagnose.Engine
	tracker    alert.Tracker
	alerts     chan<- alert.Event
	pager      *alert.Pager // nil if the settings have no notifyCommand
	// everLive holds the streams that have been read, and lostSince is when one of them was lost.
	everLive  map[watch.Stream]bool
	lostSince time.Time

	lookout         lookout
	metricsFailures metricsFailures
}

// IsLive reports whether the source is a cluster, and not a file.
func (s *Session) IsLive() bool { return s.conn != nil }

// ShortTitle shortens the title to the width. It keeps what tells the title from the kubeconfig's other contexts.
func (s *Session) ShortTitle(width int) string {
	return words.ShortContext(s.Title, s.allContexts, width)
}

// Latest returns the latest diagnosis. It never blocks.
func (s *Session) Latest() *diagnose.Diagnosis { return s.latest.Load() }

// Reconnect ends any backoff, and lets a login plugin that failed run again. The session must be live.
func (s *Session) Reconnect() { s.conn.Retry() }

// Ping checks that the API server answers. The session must be live.
func (s *Session) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// resume starts watching, unless the session is watching already or is a file.
func (s *Session) resume(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.IsLive() || s.stopWatching != nil {
		return
	}
	for _, stream := range watch.Streams() {
		s.store(watch.Observation{At: s.conn.Now(), Status: &watch.Status{Stream: stream, State: watch.Loading}})
	}
	s.publishWithoutFindings()
	ctx, s.stopWatching = context.WithCancel(ctx)
	previousStopped := s.stopped
	stopped := make(chan struct{})
	s.stopped = stopped
	go process.Guard(func() {
		defer close(stopped)
		if previousStopped != nil {
			<-previousStopped
		}
		s.run(ctx)
	})()
}

// run watches, records, diagnoses and pages until ctx is done.
func (s *Session) run(ctx context.Context) {
	emit := func(o watch.Observation) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.observe(o)
		}
	}
	var running sync.WaitGroup
	running.Go(process.Guard(func() { s.conn.Watch(ctx, emit) }))
	running.Go(process.Guard(func() { s.conn.Inspect(ctx, s.snapshotAndFocus, emit) }))
	running.Go(process.Guard(func() { s.consultWitnesses(ctx) }))
	running.Go(process.Guard(func() { s.flushLoop(ctx) }))
	if s.pager != nil {
		running.Go(process.Guard(func() { s.pager.Run(ctx) }))
	}
	s.diagnoseLoop(ctx)
	running.Wait()
}

// pause stops watching without waiting, and leaves a gap in the history.
func (s *Session) pause(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopWatching == nil {
		return
	}
	s.stopWatching()
	s.stopWatching = nil
	s.openGap(s.conn.Now(), reason)
	s.publishWithoutFindings()
}

// publishWithoutFindings makes the history's present state the latest diagnosis. The caller holds mu.
func (s *Session) publishWithoutFindings() {
	s.latest.Store(&diagnose.Diagnosis{Snapshot: s.history.Snapshot(s.conn.Now())})
}

// openGap records a gap in the history from that time on, unless the nodes' stream was not live. The caller holds mu.
func (s *Session) openGap(since time.Time, reason string) {
	if s.history.Status(watch.Nodes).State != watch.Live {
		return
	}
	for _, o := range watch.Interruption(since, s.conn.Now(), reason) {
		s.store(o)
	}
}

// close stops watching, waits for that, and closes the session's files.
func (s *Session) close() error {
	s.mu.Lock()
	if s.stopWatching != nil {
		s.stopWatching()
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

// observe masks and stores an observation from the cluster. The caller holds mu.
func (s *Session) observe(o watch.Observation) {
	o = o.Safe()
	if o.Server != nil {
		o.Server = new(*o.Server)
		o.Server.WayIn = s.options.Settings.LogCommand(s.Name).ForAdvice()
	}
	if o.Server != nil && s.recorder == nil {
		s.startRecording(o)
	}
	s.store(o)
	if !isRoutine(o) {
		signal(s.urgent)
	}
}

// isRoutine reports whether an observation can wait for the next diagnosis that is due.
// Lists, heartbeats and periodic readings can.
func isRoutine(o watch.Observation) bool {
	if o.Status != nil {
		return false
	}
	heartbeat := o.Lease != nil || o.Alive
	nodeReading := o.Sample != nil || o.Probe != nil || o.Vitals != nil || o.Stacks != nil
	otherReading := o.KubeletRequests != nil || o.Health != nil || o.Metrics != nil
	reading := nodeReading || otherReading
	return o.Op == watch.Listed || heartbeat || reading
}

// store adds an observation to the history and the recording. The caller holds mu.
func (s *Session) store(o watch.Observation) {
	s.history.Apply(o)
	if s.recorder != nil {
		s.recorder.Add(o)
	}
}

// signal wakes the reader of a channel of capacity one. It never blocks: a signal that is waiting already is enough.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Focus names the node whose statistics the operator is looking at, so that they are sampled more often.
// An empty name ends the focus.
func (s *Session) Focus(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.focusedNode = node
}

// snapshotAndFocus gives the connection what it needs to choose the nodes to inspect.
func (s *Session) snapshotAndFocus() (*watch.Snapshot, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Latest().Snapshot, s.focusedNode
}
