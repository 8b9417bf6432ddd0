// Package session joins a source to a history, the rules and a recorder, for
// the dashboard and the commands alike.
//
// A [Session] always has a latest diagnosis, and signals when there is a newer
// one. Readers take only the latest, so nothing can queue up behind a slow
// screen. A [Hub] holds one session for each context that has been visited.
package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/internal/crash"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/recording"
)

// The limits on what is recorded without being asked for.
const (
	historyOnDisk   = 128 << 20 // per cluster
	historyInMemory = 16 << 20
	// remembered is how much of an earlier run's timelines is brought back.
	remembered = time.Hour
)

// A Session is one cluster, recording or dump.
type Session struct {
	Name string
	// Conn and Fixer are nil unless the source is a cluster.
	Conn  *cluster.Conn
	Fixer *remedy.Fixer
	// Kubeconfig names a distribution's file that is in use.
	Kubeconfig string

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
	trouble  error // with the recorder
	muted    map[string]time.Time

	judging sync.Mutex
	engine  diagnose.Engine
}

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
	go crash.Guard(func() {
		defer close(stopped)
		if before != nil {
			<-before
		}
		var running sync.WaitGroup
		running.Go(crash.Guard(func() { s.Conn.Watch(ctx, emit) }))
		running.Go(crash.Guard(func() { s.Conn.Inspect(ctx, s.suspects, emit) }))
		running.Go(crash.Guard(func() { s.flush(ctx) }))
		s.judge(ctx)
		running.Wait()
	})()
}

// pause stops watching without waiting, and leaves a gap in the history.
func (s *Session) pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
		s.interrupt(s.Conn.Now(), "you were looking at another context")
	}
}

// interrupt opens a gap, if there was anything to lose sight of. The caller holds mu.
func (s *Session) interrupt(since time.Time, reason string) {
	if s.history.Snapshot(since).Streams[watch.Nodes].State == watch.Live {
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
	if o.Server != nil && s.recorder == nil {
		s.startRecording(o)
	}
	s.apply(o)
	// Heartbeats and lists can wait for the next tick.
	if o.Status != nil || o.Lease == nil && o.Op != watch.Listed && !o.Alive {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (s *Session) apply(o watch.Observation) {
	s.history.Apply(o)
	if s.recorder != nil {
		s.recorder.Add(o)
	}
}

// startRecording waits for the cluster's identity, under which its history is kept.
func (s *Session) startRecording(first watch.Observation) {
	switch o := s.options; {
	case o.Recorder != nil:
		s.recorder = o.Recorder
	case !o.Rewind:
		return
	case o.HistoryDir != "":
		id := sha256.Sum256([]byte(first.Server.ID))
		if s.recorder, s.trouble = recording.Continue(filepath.Join(o.HistoryDir, hex.EncodeToString(id[:8])), historyOnDisk); s.trouble == nil {
			s.recall(first.At)
			break
		}
		fallthrough
	default:
		s.recorder = recording.InMemory(historyInMemory)
	}
	s.history.Apply(first)
	s.recorder.State(s.history.Snapshot(first.At))
}

// recall brings back the timelines of an earlier run, up to a gap.
func (s *Session) recall(now time.Time) {
	tape := s.recorder.Tape()
	if tape.To.IsZero() || now.Sub(tape.To) > 24*time.Hour || tape.To.After(now) {
		return
	}
	for o := range tape.Timelines(tape.To.Add(-remembered)) {
		s.history.Apply(o)
	}
	s.interrupt(tape.To, "kubevitals was not running")
	for _, stream := range watch.Streams() {
		s.history.Apply(watch.Observation{At: now, Status: &watch.Status{Stream: stream, State: watch.Loading}})
	}
}

// judge diagnoses once a second, and sooner when something has happened. It
// rests in proportion to its work, so a storm cannot take the whole processor.
func (s *Session) judge(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.wake:
		}
		began := time.Now()
		rest := 100 * time.Millisecond
		if _, loading := s.Diagnose().InState(watch.Loading); loading {
			rest = 10 * time.Millisecond
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(rest, 3*time.Since(began)), 300*time.Millisecond)):
		}
	}
}

// Diagnose judges this very moment.
func (s *Session) Diagnose() *diagnose.Diagnosis {
	if s.Conn == nil {
		return s.Latest()
	}
	s.judging.Lock()
	defer s.judging.Unlock()
	s.mu.Lock()
	snapshot, recorder := s.history.Snapshot(s.Conn.Now()), s.recorder
	// The mark must follow exactly the observations that were judged, so its place is kept now.
	var mark func(watch.Judgement)
	if recorder != nil {
		recorder.State(snapshot)
		mark = recorder.Reserve(snapshot.Now)
	}
	s.mu.Unlock()

	d := s.engine.Diagnose(snapshot)
	if was := s.latest.Swap(d); mark != nil {
		mark(judgement(was, d))
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return d
}

func judgement(was, now *diagnose.Diagnosis) (j watch.Judgement) {
	before := map[string]*diagnose.Finding{}
	for _, f := range was.Findings {
		before[f.ID] = f
	}
	if len(was.Findings) != len(now.Findings) {
		j = watch.Varied
	}
	for _, f := range now.Findings {
		switch old := before[f.ID]; {
		case (old == nil || old.Severity == diagnose.Info) && f.Severity != diagnose.Info:
			return watch.Began
		case old == nil || old.Severity != f.Severity || old.Cause != f.Cause:
			j = watch.Varied
		}
	}
	return j
}

func (s *Session) flush(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
		s.flushNow()
	}
}

func (s *Session) flushNow() *recording.Recorder {
	s.mu.Lock()
	recorder := s.recorder
	s.mu.Unlock()
	if recorder == nil {
		return nil
	}
	if err := recorder.Flush(); err != nil {
		s.mu.Lock()
		s.trouble = err
		s.mu.Unlock()
	}
	return recorder
}

// Trouble is why the history is not being kept on disk, if it should be.
func (s *Session) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble
}

// Tape returns all that has been recorded, or nil.
func (s *Session) Tape() *recording.Tape {
	if recorder := s.flushNow(); recorder != nil {
		return recorder.Tape()
	}
	return s.tape
}

// Flushed is Tape without its last second, and without waiting for the disk.
func (s *Session) Flushed() *recording.Tape {
	s.mu.Lock()
	recorder := s.recorder
	s.mu.Unlock()
	if recorder != nil {
		return recorder.Tape()
	}
	return s.tape
}

// Notes names what was found damaged when the source was opened.
func (s *Session) Notes() []string { return s.notes }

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

// Apply applies a plan, and notes it in the history for reports.
func (s *Session) Apply(ctx context.Context, p *remedy.Plan, confirmed bool, progress func(string)) remedy.Outcome {
	began := s.Conn.Now()
	out := s.Fixer.Apply(ctx, p, confirmed, progress)
	if out.Changed {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.observe(watch.Observation{At: s.Conn.Now(), Fix: &watch.Fix{At: began, Title: p.Title, Outcome: out.Text}})
	}
	return out
}

// Loaded waits until no stream is loading. It fails if the cluster cannot be read.
func (s *Session) Loaded(ctx context.Context, progress func(string)) error {
	for said := ""; ; {
		d := s.Latest()
		for _, status := range d.Blind() {
			if cut := status.State == watch.Failed || status.State == watch.Stale; cut && s.Conn != nil && slices.Contains(Essential, status.Stream) {
				return fmt.Errorf("cannot read %s: %s", s.Name, status.Reason)
			}
		}
		status, loading := d.InState(watch.Loading)
		if !loading || s.Conn == nil {
			return nil
		}
		if status.Reason != said {
			said = status.Reason
			progress(said)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s was still loading its %s: %w", s.Name, status.Stream, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Essential are the streams without which "no finding" means nothing.
var Essential = []watch.Stream{watch.Nodes, watch.Pods, watch.DaemonSets}
