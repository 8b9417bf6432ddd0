package story

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// MaxEnded bounds the episodes that are remembered after they end. There is room for one more for each node,
// so that a trouble of all nodes keeps its true size.
const MaxEnded = 2000

// A Episodes holds one cluster's episodes. The zero value is ready.
type Episodes struct {
	// Revision differs whenever an episode has begun, ended or become worse.
	Revision int
	// Ended counts the episodes that are over, and Forgot is set once some have been dropped.
	Ended  int
	Forgot bool

	byID map[string][]*Episode // oldest first
}

// Update takes all the candidates of one moment, on a cluster of that many nodes.
// Whatever they do not continue has ended.
func (l *Episodes) Update(now time.Time, nodes int, candidates []*rule.Candidate) {
	if l.byID == nil {
		l.byID = map[string][]*Episode{}
	}
	continued := make(map[*Episode]bool, len(candidates))
	take := func(e *Episode, c *rule.Candidate) {
		continued[e] = true
		if e.take(c, now) {
			l.Revision++
		}
	}
	var fresh []*rule.Candidate
	for _, c := range candidates {
		if e := l.find(c, now, continued); e != nil {
			take(e, c)
		} else {
			fresh = append(fresh, c)
		}
	}
	for _, c := range fresh {
		take(l.begin(c, now, continued), c)
	}
	l.Ended = 0
	for e := range l.all() {
		if e.active() && !continued[e] {
			e.until = now
			l.Revision++
		}
		if !e.active() {
			l.Ended++
		}
	}
	if l.Ended > MaxEnded+nodes {
		l.forget(MaxEnded + nodes)
	}
}

// find returns the episode that c continues, or nil.
func (l *Episodes) find(c *rule.Candidate, now time.Time, continued map[*Episode]bool) *Episode {
	earlier := l.byID[c.ID]
	for i, e := range slices.Backward(earlier) {
		// Different faults, and the outages of different nodes, can go on side by side.
		open := i == len(earlier)-1 || e.active() || c.Members != nil
		if open && !continued[e] && e.continues(c, now) {
			return e
		}
	}
	return nil
}

// begin starts an episode for c.
func (l *Episodes) begin(c *rule.Candidate, now time.Time, continued map[*Episode]bool) *Episode {
	earlier, e := l.byID[c.ID], &Episode{latest: c, worst: c, number: 1, since: c.Since}
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		e.number = last.number + 1
		if c.Members == nil && !continued[last] {
			handOver(last, e, now)
		}
	}
	l.byID[c.ID] = append(earlier, e)
	return e
}

// handOver ends one episode where the one that takes its place begins.
func handOver(last, next *Episode, now time.Time) {
	if last.active() {
		last.until = now
		if next.since.After(last.since) && next.since.After(last.latest.Recovered) {
			last.until = next.since
		}
	}
	if next.since.Before(last.until) {
		next.since = last.until
	}
}

// forget drops the oldest, but keeps what mattered more for longer. What is told elsewhere goes first:
// mere symptoms, and each node's share of an outage that it had in common with others.
func (l *Episodes) forget(keep int) {
	type share struct {
		node   string
		outage facts.OutageID
	}
	common := map[share]bool{}
	for e := range l.all() {
		for node, id := range e.worst.Members {
			common[share{node, id}] = true
		}
	}
	const day = 24 * time.Hour
	worth := func(e *Episode) time.Time {
		c := e.worst
		switch {
		case c.Members != nil:
			return e.until.Add(day)
		case c.Object.Kind == watch.KindNode && c.Shows != 0 && c.Causes == 0 && c.Outage != 0,
			c.Shows.Any(effect.LostHeartbeats) && common[share{c.Object.Name, e.lastOutage}]:
			return e.until.Add(-day)
		}
		return e.until.Add(time.Duration(c.Severity.Rank()) * time.Hour)
	}
	ended := slices.DeleteFunc(slices.Collect(l.all()), (*Episode).active)
	slices.SortFunc(ended, func(a, b *Episode) int {
		return cmp.Or(worth(b).Compare(worth(a)), strings.Compare(a.latest.ID, b.latest.ID))
	})
	for _, e := range ended[keep:] {
		id := e.latest.ID
		l.byID[id] = slices.DeleteFunc(l.byID[id], func(other *Episode) bool { return other == e })
		if len(l.byID[id]) == 0 {
			delete(l.byID, id)
		}
	}
	l.Ended, l.Forgot = keep, true
}

func (l *Episodes) all() iter.Seq[*Episode] {
	return func(yield func(*Episode) bool) {
		for _, episodes := range l.byID {
			for _, e := range episodes {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Copy returns every episode as it is now.
func (l *Episodes) Copy() []Episode {
	all := make([]Episode, 0, len(l.byID))
	for e := range l.all() {
		all = append(all, *e)
	}
	return all
}

// Carry returns copies of the active candidates that pass the test, for a moment at which no rule has found them.
// The test is given the time at which a rule last found each.
func (l *Episodes) Carry(test func(c *rule.Candidate, seen time.Time) bool) (carried []*rule.Candidate) {
	for e := range l.all() {
		if e.active() && test(e.latest, e.seen) {
			c := *e.latest
			c.Carried = true
			carried = append(carried, &c)
		}
	}
	return carried
}
