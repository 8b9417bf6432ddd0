package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/recording"
)

// The limits on what is recorded without being asked for.
const (
	historyOnDisk   = 128 << 20 // per cluster
	historyInMemory = 16 << 20
	// remembered is how much of an earlier run's timelines is brought back.
	remembered = time.Hour
)

// startRecording waits for the cluster's identity, under which its history is kept.
func (s *Session) startRecording(first watch.Observation) {
	switch o := s.options; {
	case o.Recorder != nil:
		s.recorder = o.Recorder
	case !o.Rewind:
		return
	case o.HistoryDir != "":
		id := sha256.Sum256([]byte(first.Server.ID))
		s.recorder, s.trouble = recording.Continue(filepath.Join(o.HistoryDir, hex.EncodeToString(id[:8])), historyOnDisk)
		if s.trouble == nil {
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

// flush writes once a second. While the pods load, it leaves the processor to that for a while.
func (s *Session) flush(ctx context.Context) {
	const patience = 30 * time.Second
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			s.flushNow()
			return
		case <-tick.C:
		}
		if pods := s.Latest().Streams[watch.Pods]; pods.State != watch.Loading || pods.Reason != "" ||
			time.Since(last) > patience {
			s.flushNow()
			last = time.Now()
		}
	}
}

func (s *Session) flushNow() *recording.Recorder {
	s.mu.Lock()
	recorder := s.recorder
	s.mu.Unlock()
	if recorder == nil {
		return nil
	}
	err := recorder.Flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeErr = err
	return recorder
}

// HistoryErr is why the history is not being kept on disk, if it should be.
func (s *Session) HistoryErr() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.writeErr, s.trouble)
}

// WriteErr is why the recorder cannot write at present, if it could at first.
func (s *Session) WriteErr() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeErr
}

// Tape returns all that has been recorded, or nil.
func (s *Session) Tape() *recording.Tape {
	if recorder := s.flushNow(); recorder != nil {
		return recorder.Tape()
	}
	return s.tape
}

// FlushedTape is Tape without its last second, and without waiting for the disk.
func (s *Session) FlushedTape() *recording.Tape {
	s.mu.Lock()
	recorder := s.recorder
	s.mu.Unlock()
	if recorder != nil {
		return recorder.Tape()
	}
	return s.tape
}

// DamageNotes names what was found damaged when the source was opened.
func (s *Session) DamageNotes() []string { return s.notes }
