package watch

import "time"

// A transit is how old a node's heartbeats usually are when they arrive, which is mostly the error of its clock.
// One that is older than that has waited on our own link, as when it is queued behind a download. It then proves
// only that we have seen all up to the time at which it was sent, so the nodes that come after it are not late.
type transit struct {
	usual time.Duration
	known bool
	// last is how long the last one seemed to have waited.
	last time.Duration
}

// jitter is what an arrival may vary by on a clear link.
const jitter = 2 * time.Second

// expect takes the age of a listed heartbeat, of which up to 10 s are not the clock's. Most clocks are right.
func (t *transit) expect(age time.Duration) {
	usual := min(age, max(0, age-10*time.Second))
	if !t.known || usual < t.usual {
		t.usual, t.known = usual, true
	}
}

// waited takes the age of one that arrives, the time since the one before, and whether the link seemed clear.
func (t *transit) waited(age, since time.Duration, linkClear bool) time.Duration {
	t.usual += min(max(0, since), time.Minute) / 50 // a clock may drift
	// If only this node's seem to wait, and twice by as much, it is its clock.
	again := t.last > 0 && (age-t.usual-jitter-t.last).Abs() < jitter/4
	if !t.known || age < t.usual || again && linkClear {
		t.usual, t.known = age, true
	}
	t.last = max(0, age-t.usual-jitter)
	return t.last
}
