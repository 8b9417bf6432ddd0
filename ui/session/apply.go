package session

import (
	"context"
	"slices"
	"time"

	"kubevitals/diagnose/apply"
	"kubevitals/watch"
)

// A Drain is one that was begun here.
type Drain struct {
	// Plan is read only.
	*apply.Plan
	Progress apply.Progress
	// Turn counts the nodes that it is done with.
	Turn int
	// Outcome is nil until it has ended, at Ended.
	Outcome *apply.Outcome
	Ended   time.Time
	Stop    func()
}

// Evicting reports whether stopping it now would leave pods where they are.
func (d Drain) Evicting() bool { return d.Outcome == nil && !d.Progress.Written }

// Queued reports whether the node at that place has yet to get its turn.
func (d Drain) Queued(place int) bool { return d.InTurns() && place > d.Turn }

// drainMemory is how long a drain that has ended stays in view.
const drainMemory = 15 * time.Minute

// Drains lists those that run or have just ended, the latest first.
func (s *Session) Drains() (all []Drain) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range slices.Backward(s.drains) {
		if d.Outcome == nil || time.Since(d.Ended) < drainMemory {
			all = append(all, *d)
		}
	}
	return all
}

func (s *Session) draining() bool {
	return slices.ContainsFunc(s.Drains(), func(d Drain) bool { return d.Outcome == nil })
}

// Apply applies a plan, and notes it in the history for reports.
func (s *Session) Apply(
	ctx context.Context, p *apply.Plan, confirmed bool, progress func(apply.Progress),
) apply.Outcome {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	began, drain := s.Conn.Now(), &Drain{Plan: p, Stop: stop}
	s.note(func() {
		if len(p.Drains) > 0 {
			s.drains = append(s.drains, drain)
		}
	})
	out := s.Fixer.Apply(ctx, p, confirmed, func(now apply.Progress) {
		s.note(func() { drain.Progress, drain.Turn = now, max(drain.Turn, slices.Index(p.Drains, now.Node)) })
		progress(now)
	})
	s.note(func() {
		drain.Outcome, drain.Ended = &out, time.Now()
		if out.Changed {
			fix := &watch.Fix{At: began, Title: p.Title, Outcome: out.Text, Objects: p.Concerns()}
			s.observe(watch.Observation{At: s.Conn.Now(), Fix: fix})
		}
	})
	return out
}

// note makes a change that the screen should show.
func (s *Session) note(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}
