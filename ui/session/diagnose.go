package session

import (
	"context"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// diagnoseLoop diagnoses when something urgent has been observed, and otherwise as time passes.
func (s *Session) diagnoseLoop(ctx context.Context) {
	due := time.NewTimer(minRoutineInterval)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
		case <-s.urgent:
		}
		began := time.Now()
		d := s.Diagnose()
		took := time.Since(began)
		due.Reset(routineInterval(took) - took)
		select {
		case <-ctx.Done():
		case <-time.After(restAfter(d, took)):
		}
	}
}

// The bounds of routineInterval.
const (
	minRoutineInterval = time.Second
	maxRoutineInterval = 5 * time.Second
)

// routineInterval is the time from one diagnosis to the next while all that arrives is routine. It grows when the rules
// are slow, as with thousands of sick nodes, so that they take about a thirtieth of the time.
func routineInterval(took time.Duration) time.Duration {
	return min(max(minRoutineInterval, 30*took), maxRoutineInterval)
}

// The bounds of restAfter.
const (
	minRestWhileLoading = 10 * time.Millisecond
	minRest             = 100 * time.Millisecond
	maxRest             = time.Second
)

// restAfter is the pause after a diagnosis, which even urgent news must wait for. It grows with the time that the
// diagnosis took, so that a storm cannot take the whole processor. It is shorter while the first answer is awaited.
func restAfter(d *diagnose.Diagnosis, took time.Duration) time.Duration {
	if d.Streams[watch.Nodes].State == watch.Loading { // The screen is empty until the nodes have loaded.
		return minRestWhileLoading
	}
	if _, loading := d.InState(watch.Loading); loading {
		return min(max(minRestWhileLoading, 3*took), maxRest)
	}
	return min(max(minRest, 6*took), maxRest)
}

// Diagnose runs the rules on this very moment. For a file, it returns the diagnosis of the file's last moment.
func (s *Session) Diagnose() *diagnose.Diagnosis {
	if !s.IsLive() {
		return s.Latest()
	}
	s.diagnosing.Lock()
	defer s.diagnosing.Unlock()

	s.mu.Lock()
	previous := s.Latest()
	snapshot := s.history.Snapshot(s.conn.Now())
	// The recording notes each moment at which the findings changed, as a judgement. That note must follow exactly the
	// observations that were diagnosed. So its place is reserved now, before any more are added.
	var recordJudgement func(watch.Judgement)
	if s.recorder != nil {
		s.recorder.KeepSnapshotIfDue(snapshot)
		recordJudgement = s.recorder.Reserve(snapshot.Now)
	}
	s.mu.Unlock()

	d := s.engine.Diagnose(snapshot)
	s.latest.CompareAndSwap(previous, d) // The swap fails if the session was paused or resumed meanwhile.
	s.updateAlerts(d)
	if recordJudgement != nil {
		recordJudgement(compareFindings(previous.Findings, d.Findings))
	}
	signal(s.changed)
	return d
}

// compareFindings says whether a problem has begun, or the findings have changed in some other way.
// The result is empty if neither has happened.
func compareFindings(before, after []*finding.Finding) watch.Judgement {
	byID := map[string]*finding.Finding{}
	for _, f := range before {
		byID[f.ID] = f
	}
	varied := len(before) != len(after)
	for _, f := range after {
		old := byID[f.ID]
		if isNewProblem(old, f) {
			return watch.Began
		}
		varied = varied || old == nil || hasVaried(old, f)
	}
	if varied {
		return watch.Varied
	}
	return ""
}

// isNewProblem reports whether f is a problem that its earlier version was not. old is nil if there was no such
// version.
func isNewProblem(old, f *finding.Finding) bool {
	if f.Severity == finding.Info {
		return false
	}
	return old == nil || old.Severity == finding.Info || f.Since.After(old.Since)
}

func hasVaried(old, f *finding.Finding) bool {
	sameVerdict := old.Severity == f.Severity && old.Cause == f.Cause && old.Confidence == f.Confidence
	sameExtent := len(old.Nodes) == len(f.Nodes) && old.Recovered.Equal(f.Recovered)
	return !sameVerdict || !sameExtent
}
