package facts

import (
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

// This file judges the times in a node's log: what still holds, what is over, and what was only the noise of a
// start.

// OnlyLogKnown reports whether all that we have of a node is a saved log.
func OnlyLogKnown(v *View, n *watch.NodeRecord) bool {
	return n != nil && n.Node == nil && n.Log != nil && !v.Covers().AllObjects
}

// LogEnd is the moment up to which the log is complete. A quiet node's last line may be long before it was read.
func LogEnd(l *watch.Log) time.Time {
	if l.Read.After(l.To) {
		return l.Read
	}
	return l.To
}

// FactIsOver reports whether the log goes on for so long without the fact that it would have shown again.
func FactIsOver(l *watch.Log, f *watch.Fact) bool {
	patience := Window
	if f.Kind.Repeats() {
		patience = 45 * time.Second // a kubelet tries again within that, even if each try times out
	}
	interval := f.Last.Sub(f.First) / time.Duration(max(1, f.Count-1))
	return !f.Last.IsZero() && LogEnd(l).Sub(f.Last) > max(patience, min(2*interval, time.Hour))
}

// StillMatters reports whether trouble that is over ended only just now, and was more than a blip or a start.
func StillMatters(l *watch.Log, since, last time.Time) bool {
	return LogEnd(l).Sub(last) < 10*time.Minute && last.Sub(since) >= 2*time.Minute && since.Sub(l.From) > watch.StartUp
}

// FillsLog reports whether some trouble is nearly all of a short log. Someone has then cut it out to show it,
// and it may have lasted for any time.
func FillsLog(l *watch.Log, since, last time.Time) bool {
	const margin = 10 * time.Second
	return l.Read.IsZero() && l.Lines < 50 && since.Sub(l.From) < margin && l.To.Sub(last) < margin
}

// BootNear returns the boot that a kubelet reported at that time, if the log shows it. The log may be nil.
func BootNear(l *watch.Log, reported time.Time) (boot *watch.Boot) {
	for i := 0; l != nil && i < len(l.Boots); i++ {
		if before := reported.Sub(l.Boots[i].At); before > -10*time.Second && before < Window {
			boot = &l.Boots[i]
		}
	}
	return boot
}

// BootAfter returns the first boot after that time, or nil.
func BootAfter(l *watch.Log, at time.Time) *watch.Boot {
	for i, boot := range l.Boots {
		if boot.At.After(at) {
			return &l.Boots[i]
		}
	}
	return nil
}

// A LogTrouble is the latest run of one kind of error.
type LogTrouble struct {
	*watch.Signal
	// Row is nil if we do not know what it means.
	Row *catalog.Row
	// Over is set if it would have been logged again by now.
	Over bool
	// StartUp is set if it came only just after its program started, and Brief if it has not gone on for long enough to
	// matter.
	StartUp, Brief bool
}

// Lasted is the length of its run.
func (t LogTrouble) Lasted() time.Duration { return t.Last.Sub(t.Run.Since) }

// LogTroubles returns those of a log, which may be nil, the latest last.
func LogTroubles(l *watch.Log) (all []LogTrouble) {
	for i := 0; l != nil && i < len(l.Signals); i++ {
		if s := l.Signals[i]; s.Run != nil { // an old recording has none
			all = append(all, judgeLogSignal(l, s))
		}
	}
	return all
}

func judgeLogSignal(l *watch.Log, s *watch.Signal) LogTrouble {
	t := LogTrouble{Signal: s, Row: catalog.ByID(s.Run.Known)}
	started := !s.Run.Started.IsZero()
	t.StartUp = started && s.Last.Sub(s.Run.Started) < watch.StartUp
	holds, last := max(2*time.Minute, 2*time.Duration(s.Run.Pause)*time.Second), s.Last
	if t.Row == nil {
		lasting := s.Run.Count >= 5 && t.Lasted() >= 2*time.Minute || s.Run.Count >= 3 && t.Lasted() >= 9*time.Minute
		t.Brief = !lasting && (started || !FillsLog(l, s.Run.Since, s.Last) || s.Run.Count < 3)
	} else {
		holds, t.Brief = max(holds, t.Row.Holds), briefForItsKind(l, t)
		if boot := BootAfter(l, s.Last); boot != nil && t.Row.Holds == catalog.UntilReboot {
			holds, last = 0, boot.At
		}
		t.StartUp = t.StartUp && t.Brief
	}
	t.Over = !last.IsZero() && LogEnd(l).Sub(last) > holds
	// What a program has not said again in the first minute of a new boot ended with the old one.
	if boot := BootAfter(l, s.Last); boot != nil && !last.IsZero() && (t.Row == nil || !t.Row.Part.InKernel()) {
		t.Over = t.Over || LogEnd(l).Sub(boot.At) > watch.StartUp
	}
	return t
}

func briefForItsKind(l *watch.Log, t LogTrouble) bool {
	needs, sinceStart := t.Row.Needs, t.Run.Since.Sub(t.Run.Started) < watch.StartUp
	switch {
	case t.Row.Part == catalog.Setup && t.Run.Count < 3:
		return true // had it mattered, its program would have exited
	case t.Row.Part == catalog.Network && !sinceStart:
		needs = 30 * time.Second // only a new node has to wait for its plugin
	}
	// A state is logged again and again. Two lines that are minutes apart are two events.
	sparse := needs > 0 && (t.Run.Count < 3 || t.Lasted()/time.Duration(t.Run.Count) > max(t.Row.Holds, 2*time.Minute))
	return (t.Lasted() < needs || sparse) && (sinceStart || !FillsLog(l, t.Run.Since, t.Last))
}
