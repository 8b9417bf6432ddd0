package listwatch

import (
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/internal/transit"
)

// A backlog tells a link that cannot keep up with the watches themselves, by heartbeat after heartbeat that has waited.
type backlog struct {
	nodes map[string]*arrivals
	// run counts the last heartbeats that had waited.
	run int
}

type arrivals struct {
	age  transit.Age
	last time.Time
}

// holdsUp takes an observation of a Lease, and reports whether the link is behind.
func (b *backlog) holdsUp(o watch.Observation, now time.Time) bool {
	if b.nodes == nil {
		b.nodes = map[string]*arrivals{}
	}
	node, age := b.nodes[o.Lease.Node], now.Sub(o.Lease.Renewed)
	if node == nil {
		node = &arrivals{}
		b.nodes[o.Lease.Node] = node
	}
	switch o.Op {
	case watch.Deleted:
		delete(b.nodes, o.Lease.Node)
	case watch.Listed:
		node.age.Expect(age)
	default:
		b.run = words.Either(node.age.Waited(age, now.Sub(node.last), b.run == 0) > time.Second, b.run+1, 0)
	}
	node.last = now
	return b.run >= 10
}
