package nodelog

import (
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// thaw is how long after a freeze a kubelet still reports timeouts that ran out during it.
const thaw = 15 * time.Second

// A pulse follows the rhythm of a kubelet's Lease renewals, which show at --v=6.
// One that is only cut off or slowed keeps logging its tries; one that is frozen logs nothing.
type pulse struct {
	renewal  time.Time
	interval time.Duration
	// The last line is kept in parts, since nearly none is ever cited.
	at      time.Time
	number  int
	message []byte
	cuts    int
	thawed  time.Time
}

func (p *pulse) renewed(at time.Time) {
	// Retries come sooner, and a renewal after a freeze later.
	if wait := at.Sub(p.renewal); wait >= slow && wait <= time.Minute && at.Sub(p.thawed) > thaw {
		p.interval = wait
	}
	p.renewal = at
}

// follow takes each line of a process, and notes a silence that swallowed at least one renewal.
func (r *Reader) follow(s *process, e *entry) {
	p := &s.pulse
	if p.interval == 0 || e.at.Before(p.at) {
		return
	}
	gap := e.at.Sub(p.at)
	unbroken := !p.at.IsZero() && p.cuts == r.cuts && p.at.Sub(p.renewal) < 2*p.interval
	clockChange := (gap - time.Hour).Abs() < 2*p.interval
	if unbroken && gap > 5*p.interval/2 && !clockChange {
		before := watch.LogLine{
			Source: r.source, Number: p.number, At: p.at, Text: words.Quote(string(p.message)),
		}
		r.note(s, watch.Fact{Kind: watch.KubeletSilent, Seconds: gap.Seconds(), Lines: []watch.LogLine{before, r.cite(e)}})
		p.thawed, s.kubelet = e.at, true
	}
	p.at, p.number, p.cuts = e.at, r.number, r.cuts
	p.message = append(p.message[:0], e.message[:min(len(e.message), maxKept)]...)
}

// explains reports whether the fact is only what a kubelet finds when it wakes from a freeze.
func (p *pulse) explains(f watch.Fact) bool {
	switch f.Kind {
	case watch.LostConnection, watch.SlowServer, watch.KubeletPause, watch.SickPLEG, watch.SlowDisk:
		return p.waking(f.Last)
	}
	return false
}

func (p *pulse) waking(at time.Time) bool { return !p.thawed.IsZero() && at.Sub(p.thawed).Abs() < thaw }
