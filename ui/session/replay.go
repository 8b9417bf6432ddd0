package session

import (
	"cmp"
	"iter"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/recording"
)

// idle is how often a replay judges when the recording does not say to.
const idle = 15 * time.Second

// replay judges a whole tape, at the moments at which the live run's findings changed.
func replay(tape *recording.Tape, grace time.Duration) *diagnose.Diagnosis {
	history, engine := watch.NewHistory(), diagnose.Engine{}
	var judged time.Time
	for o := range tape.Play(time.Time{}) {
		history.Apply(withGrace(o, grace))
		judged = cmp.Or(judged, o.At)
		if o.Judged != "" || o.Op != watch.Listed && o.At.Sub(judged) > idle {
			judged = o.At
			engine.Diagnose(history.Snapshot(o.At))
		}
	}
	return engine.Diagnose(history.Snapshot(tape.To))
}

func withGrace(o watch.Observation, grace time.Duration) watch.Observation {
	if o.Server != nil && grace > 0 {
		server := *o.Server
		server.Grace, o.Server = watch.Grace{Period: grace, Source: "--grace"}, &server
	}
	return o
}

// Replay returns a recording's last moment with all the findings before it. For a cluster it is Diagnose.
func (s *Session) Replay() *diagnose.Diagnosis {
	if s.tape == nil {
		return s.Diagnose()
	}
	return replay(s.tape, s.options.Grace)
}

// A Player shows moments of a tape. Going forward continues from where it is.
// It is not safe for concurrent use.
type Player struct {
	Tape  *recording.Tape
	grace time.Duration

	history *watch.History
	engine  diagnose.Engine
	at      time.Time
	ahead   *watch.Observation
	next    func() (watch.Observation, bool)
	stop    func()
}

// Player returns one for what has been recorded so far, or nil if nothing has.
func (s *Session) Player() *Player {
	tape := s.Tape()
	if tape == nil || tape.To.IsZero() && s.tape == nil {
		return nil
	}
	return &Player{Tape: tape, grace: s.options.Grace}
}

// At returns the dashboard's state at that moment, with the rules' window of history behind it.
func (p *Player) At(t time.Time) *diagnose.Diagnosis {
	if p.history == nil || t.Before(p.at) || t.Sub(p.at) > time.Hour {
		p.Close()
		p.history, p.engine, p.ahead = watch.NewHistory(), diagnose.Engine{}, nil
		p.next, p.stop = iter.Pull(p.batches(t.Add(-facts.Window)))
	}
	p.at = t
	if p.ahead == nil || !p.ahead.At.After(t) {
		if o, ok := p.next(); ok {
			p.ahead = &o
		}
	}
	return p.engine.Diagnose(p.history.Snapshot(t))
}

// batches applies observations up to p.at, and yields the first that is later. It applies that one when it is resumed.
// On the way it judges where the findings changed, so that a moment shows what was resolved before it.
func (p *Player) batches(from time.Time) iter.Seq[watch.Observation] {
	return func(yield func(watch.Observation) bool) {
		changed, next := false, from
		for o := range p.Tape.Play(from) {
			if o.At.After(p.at) && !yield(o) {
				return
			}
			p.history.Apply(withGrace(o, p.grace))
			changed = changed || o.Judged != ""
			if changed && o.Op != watch.Listed && !o.At.Before(next) {
				d := p.engine.Diagnose(p.history.Snapshot(o.At))
				// A storm in a large cluster changes the findings more often than we can judge it again.
				changed, next = false, o.At.Add(time.Duration(len(d.Nodes))*2*time.Millisecond)
			}
		}
	}
}

// Close releases the player.
func (p *Player) Close() {
	if p.stop != nil {
		p.stop()
	}
}
