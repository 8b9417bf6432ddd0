// Package transit tells a heartbeat that has waited on our own link from one that a slow clock has stamped.
package transit

import "time"

// An Age is how old a node's heartbeats usually are when they arrive, which is mostly the error of its clock.
// One that is older than that has waited on our own link, as when it is queued behind a download. It then proves
// only that we have seen all up to the time at which it was sent, so the nodes that come after it are not late.
type Age struct {
	usual time.Duration
	known bool
	// last is how long the last one seemed to have waited.
	last time.Duration
}

// jitter is what an arrival may vary by on a clear link.
const jitter = 2 * time.Second

// Expect takes the age of a listed heartbeat, of which up to 10 s are not the clock's. Most clocks are right.
func (a *Age) Expect(age time.Duration) {
	usual := min(age, max(0, age-10*time.Second))
	if !a.known || usual < a.usual {
		a.usual, a.known = usual, true
	}
}

// Waited takes the age of one that arrives, the time since the one before, and whether the link seemed clear.
func (a *Age) Waited(age, since time.Duration, linkClear bool) time.Duration {
	a.usual += min(max(0, since), time.Minute) / 50 // a clock may drift
	// If only this node's seem to wait, and twice by as much, it is its clock.
	again := a.last > 0 && (age-a.usual-jitter-a.last).Abs() < jitter/4
	if !a.known || age < a.usual || again && linkClear {
		a.usual, a.known = age, true
	}
	a.last = max(0, age-a.usual-jitter)
	return a.last
}
