package session

import (
	"context"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// judge diagnoses when something has happened, and otherwise as time passes.
func (s *Session) judge(ctx context.Context) {
	due := time.NewTimer(time.Second)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
		case <-s.wake:
		}
		began := time.Now()
		d := s.Diagnose()
		work := time.Since(began)
		due.Reset(pace(work) - work)
		select {
		case <-ctx.Done():
		case <-time.After(rest(d, work)):
		}
	}
}

// pace is the time from one judgement to the next while all that arrives is routine. It is a second, and
// longer when the rules are slow, as with thousands of sick nodes.
func pace(work time.Duration) time.Duration { return min(max(time.Second, 15*work), 5*time.Second) }

// rest is in proportion to the work, so that a storm cannot take the whole processor.
func rest(d *diagnose.Diagnosis, work time.Duration) time.Duration {
	const brief = 10 * time.Millisecond
	if d.Streams[watch.Nodes].State == watch.Loading { // the screen is empty until they are in
		return brief
	}
	least := 100 * time.Millisecond
	if _, loading := d.InState(watch.Loading); loading {
		least = brief
	}
	return min(max(least, 3*work), time.Second)
}

// Diagnose judges this very moment.
func (s *Session) Diagnose() *diagnose.Diagnosis {
	if s.Conn == nil {
		return s.Latest()
	}
	s.judging.Lock()
	defer s.judging.Unlock()
	s.mu.Lock()
	was, snapshot, recorder := s.Latest(), s.history.Snapshot(s.Conn.Now()), s.recorder
	// The mark must follow exactly the observations that were judged, so its place is kept now.
	var mark func(watch.Judgement)
	if recorder != nil {
		recorder.State(snapshot)
		mark = recorder.Reserve(snapshot.Now)
	}
	s.mu.Unlock()

	d := s.engine.Diagnose(snapshot)
	s.latest.CompareAndSwap(was, d) // unless we were paused or resumed meanwhile
	s.alert(d)
	if mark != nil {
		mark(judgement(was, d))
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return d
}

func judgement(was, now *diagnose.Diagnosis) (j watch.Judgement) {
	before := map[string]*finding.Finding{}
	for _, f := range was.Findings {
		before[f.ID] = f
	}
	if len(was.Findings) != len(now.Findings) {
		j = watch.Varied
	}
	for _, f := range now.Findings {
		switch old := before[f.ID]; {
		case (old == nil || old.Severity == finding.Info || f.Since.After(old.Since)) && f.Severity != finding.Info:
			return watch.Began
		case old == nil || old.Severity != f.Severity || old.Cause != f.Cause:
			j = watch.Varied
		case old.Confidence != f.Confidence || len(old.Nodes) != len(f.Nodes) || !old.Recovered.Equal(f.Recovered):
			j = watch.Varied
		}
	}
	return j
}
