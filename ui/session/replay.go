package session

import (
	"iter"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/recording"
)

// Replay returns the diagnosis of a recording's last moment, with all the findings before it.
// For a cluster, it is the same as Diagnose.
func (s *Session) Replay() *diagnose.Diagnosis {
	if s.tape == nil {
		s.recall()
		return s.Diagnose()
	}
	if isOneMoment := s.tape.From.Equal(s.tape.To); isOneMoment {
		return s.Latest()
	}
	return replay(s.tape, s.options.Grace)
}

// maxReplayStep is the most time that a replay lets pass without a diagnosis.
const maxReplayStep = 15 * time.Second

// replay diagnoses a whole tape, which is a recording that is open for playing, at the moments at which the live run's
// findings changed.
func replay(tape *recording.Tape, grace time.Duration) *diagnose.Diagnosis {
	history := watch.NewHistory()
	var engine diagnose.Engine
	var recaller diagnose.Recaller
	diagnoseAt := func(t time.Time) *diagnose.Diagnosis {
		return diagnoseWithPast(&engine, &recaller, history.Snapshot(t))
	}
	var lastDiagnosed time.Time
	for o := range tape.Play(time.Time{}) {
		history.Apply(withGrace(o, grace))
		if lastDiagnosed.IsZero() {
			lastDiagnosed = o.At
		}
		// While the objects of a list arrive, the history is incomplete, so no diagnosis is due.
		overdue := o.Op != watch.Listed && o.At.Sub(lastDiagnosed) > maxReplayStep
		findingsChanged := o.Judged != "" // The live run left this mark in the recording.
		if findingsChanged || overdue {
			lastDiagnosed = o.At
			diagnoseAt(o.At)
		}
	}
	return diagnoseAt(tape.To)
}

// diagnoseWithPast diagnoses a snapshot of a tape. Nothing live waits for it, so it works out the past on the way.
func diagnoseWithPast(engine *diagnose.Engine, recaller *diagnose.Recaller, s *watch.Snapshot) *diagnose.Diagnosis {
	engine.Past = recaller.Recall(s)
	return engine.Diagnose(s)
}

// withGrace replaces the recorded grace period with the one from --grace, if that was given.
func withGrace(o watch.Observation, grace time.Duration) watch.Observation {
	if o.Server != nil && grace > 0 {
		server := *o.Server
		server.Grace = watch.Grace{Period: grace, Source: "--grace"}
		o.Server = &server
	}
	return o
}

// A Player diagnoses any moment of a tape. Going forward continues from the last moment, and going back starts over.
// It is not safe for concurrent use.
type Player struct {
	Tape  *recording.Tape
	grace time.Duration

	history  *watch.History
	engine   diagnose.Engine
	recaller diagnose.Recaller
	// position is the moment that was last asked for.
	position time.Time
	// upcoming is the first observation after position, once that is known.
	upcoming *watch.Observation
	// advance and stop drive the sequence that play returns.
	advance func() (watch.Observation, bool)
	stop    func()
}

// Player returns a player for what has been recorded so far, or nil if nothing has.
func (s *Session) Player() *Player {
	tape := s.Tape()
	if tape == nil {
		return nil
	}
	if s.IsLive() && tape.To.IsZero() {
		return nil
	}
	return &Player{Tape: tape, grace: s.options.Grace}
}

// maxPlayAhead is the longest jump forward that is played through. After a longer jump, the player starts over.
const maxPlayAhead = time.Hour

// At returns the diagnosis of that moment, with the rules' window of history behind it.
func (p *Player) At(t time.Time) *diagnose.Diagnosis {
	if p.history == nil || t.Before(p.position) || t.Sub(p.position) > maxPlayAhead {
		p.restart(t.Add(-facts.Window))
	}
	p.position = t
	// One call of advance applies all observations up to p.position. None is due while upcoming is still ahead.
	if p.upcoming == nil || !p.upcoming.At.After(t) {
		if o, ok := p.advance(); ok {
			p.upcoming = &o
		}
	}
	return diagnoseWithPast(&p.engine, &p.recaller, p.history.Snapshot(t))
}

func (p *Player) restart(from time.Time) {
	p.Close()
	p.history = watch.NewHistory()
	p.engine = diagnose.Engine{}
	p.recaller = diagnose.Recaller{}
	p.upcoming = nil
	p.advance, p.stop = iter.Pull(p.play(from))
}

// replayPausePerNode spaces out the diagnoses on the way to a moment, in recorded time. A storm in a large cluster
// changes the findings more often than they can be diagnosed again.
const replayPausePerNode = 2 * time.Millisecond

// play applies observations up to p.position, and then yields the first later one. When the sequence is resumed, it
// applies that observation and goes on to the new position. On the way it diagnoses where the live run's findings
// changed, so that a moment also shows what was resolved before it.
func (p *Player) play(from time.Time) iter.Seq[watch.Observation] {
	return func(yield func(watch.Observation) bool) {
		findingsChanged := false
		notBefore := from
		for o := range p.Tape.Play(from) {
			if o.At.After(p.position) && !yield(o) {
				return
			}
			p.history.Apply(withGrace(o, p.grace))
			findingsChanged = findingsChanged || o.Judged != ""
			if findingsChanged && o.Op != watch.Listed && !o.At.Before(notBefore) {
				d := diagnoseWithPast(&p.engine, &p.recaller, p.history.Snapshot(o.At))
				findingsChanged = false
				notBefore = o.At.Add(time.Duration(len(d.Nodes)) * replayPausePerNode)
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
