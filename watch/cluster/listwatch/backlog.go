package listwatch

import (
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A backlog tells a link that cannot keep up with the watches themselves. There, heartbeat after heartbeat is older
// than its node's last, or younger while the queue drains. One that is merely old may come from a slow clock.
type backlog struct {
	last map[string]arrival
	// run counts the last heartbeats that had waited.
	run int
}

type arrival struct {
	stamped time.Time
	age     time.Duration
	// listed means that we did not see it arrive, so that its age says nothing.
	listed bool
}

// holdsUp takes an observation of a Lease, and reports whether the link is behind.
func (b *backlog) holdsUp(o watch.Observation, now time.Time) bool {
	if b.last == nil {
		b.last = map[string]arrival{}
	}
	was, known := b.last[o.Lease.Node]
	this := arrival{o.Lease.Renewed, now.Sub(o.Lease.Renewed), o.Op == watch.Listed}
	b.last[o.Lease.Node] = this
	switch {
	case o.Op == watch.Deleted:
		delete(b.last, o.Lease.Node)
		return false
	case this.listed:
		return false
	}
	waited := this.age > 3*time.Second // wrong clocks can mislead for only one round
	if known && !was.listed {
		waited = (this.age - was.age).Abs() > max(time.Second/4, this.stamped.Sub(was.stamped)/20)
	}
	b.run = words.Either(waited, b.run+1, 0)
	return b.run >= 10
}
