package facts

import (
	"slices"
	"time"

	"kubevitals/watch"
)

// A HeartbeatStop is one time that a node's heartbeats stopped.
type HeartbeatStop struct {
	Node   *watch.NodeRecord
	Outage OutageID
	// At is its last heartbeat. Back is when it was Ready again or deleted, or zero.
	At, Back time.Time
	// Estimated means that At rests on a grace period that we only assume.
	Estimated bool
	// Marked is when it turned Unknown. It is zero while the heartbeat is only late.
	Marked time.Time
	// Planned means that it was cordoned or on its way out beforehand.
	Planned bool
	// Watched means that we saw it happen.
	Watched bool
}

// heartbeatStops lists all that the nodes' timelines hold, in order.
func heartbeatStops(v *View) (all []HeartbeatStop) {
	for _, n := range v.Nodes {
		for i, t := range n.Transitions {
			if t.To != watch.Unknown {
				continue
			}
			s := HeartbeatStop{Node: n, Outage: outageIDAt(n, i), Marked: t.At, Planned: t.Planned, Watched: !t.Remembered}
			s.At, s.Estimated = lastBeat(v, n, t)
			if j := slices.IndexFunc(n.Transitions[i:], endsOutage); j >= 0 {
				s.Back = n.Transitions[i+j].At
			}
			// The controller overwrites the word of a kubelet that was shutting down.
			s.Planned = s.Planned || i > 0 && n.Transitions[i-1].To == watch.NotReady && n.Transitions[i-1].Planned
			all = append(all, s)
		}
		if n.Readiness() == watch.Ready && v.Late(n) {
			all = append(all, HeartbeatStop{Node: n, Outage: LatestOutage(v, n), At: n.LastBeat, Planned: DowntimeExpected(v, n), Watched: true})
		}
	}
	slices.SortStableFunc(all, func(a, b HeartbeatStop) int { return a.At.Compare(b.At) })
	return all
}

// lastBeat is the last heartbeat before the node was marked Unknown. For an outage that began before we came,
// the node's Lease still tells it. Otherwise it was a grace period earlier.
func lastBeat(v *View, n *watch.NodeRecord, marked watch.Transition) (at time.Time, estimated bool) {
	if !marked.LastBeat.IsZero() {
		return marked.LastBeat, false
	}
	// A heartbeat by the node's own clock counts only if it fits.
	byGrace := marked.At.Add(-v.Grace.Period)
	fits := !n.Guessed && v.Grace.Assumed || n.LastBeat.After(byGrace)
	if fits && !n.LastBeat.IsZero() && n.LastBeat.Before(marked.At) && marked.At.Sub(n.LastBeat) < JoinPatience {
		return n.LastBeat, false
	}
	return byGrace, v.Grace.Assumed
}

// Began is the earliest moment at which the node is known to have been silent.
func (s HeartbeatStop) Began() time.Time {
	if s.Estimated {
		return s.Marked
	}
	return s.At
}

func endsOutage(t watch.Transition) bool { return t.To == watch.Ready || t.To == watch.Absent }

// inServiceAt reports whether the node was registered and not Unknown at that moment.
func inServiceAt(n *watch.NodeRecord, at time.Time) bool {
	for _, t := range slices.Backward(n.Transitions) {
		if !t.At.After(at) {
			return t.To != watch.Unknown && t.To != watch.Absent
		}
	}
	return !n.Node.Created.After(at)
}
