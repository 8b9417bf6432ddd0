package cluster

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"kubevitals/watch"
)

// The budget for asking nodes and the server about themselves.
const (
	inspectWorkers = 3
	inspectBytes   = 128 << 10 // per second, on average, after decompression: for nodes, and again for metrics
	inspectBurst   = 4 << 20
	inspectLeast   = 16 << 10         // what any request is counted as
	suspectEvery   = 2 * time.Second  // a suspect's statistics
	patrolEvery    = 5 * time.Second  // one other node's
	logEvery       = 30 * time.Second // a troubled node's log
	metricsEvery   = 10 * time.Second // the server's metrics, during a storm of writes
)

type question int

const (
	askLog question = iota
	askStats
	askMetrics // of the server, not of a node
)

type task struct {
	question question
	node     string
}

type urgency int

const (
	routine urgency = iota
	troubled
	// urgent is for the node that the operator is looking at, and for one that may
	// not answer much longer: it is late, or has just recovered and got a new pod.
	urgent
)

// An errand is a task with its place in the queue.
type errand struct {
	task
	urgency urgency
	asked   time.Time
}

// A rota decides whom to ask next, within the budget.
type rota struct {
	queue  []errand // the most urgent first
	asked  map[task]time.Time
	busy   map[task]bool
	budget int
	denied time.Time
	// The patrol last came to the node of that name, at that time.
	patrolled string
	patrol    time.Time
}

func newRota() *rota {
	return &rota{asked: map[task]time.Time{}, busy: map[task]bool{}, budget: inspectBurst}
}

// plan is called once a second. It tops up the budget, and queues what is worth asking.
func (r *rota) plan(s *watch.Snapshot, focus string, now time.Time) {
	r.queue, r.budget = r.queue[:0], min(inspectBurst, r.budget+inspectBytes)
	if s.Streams[watch.Nodes].State != watch.Live || s.Frozen() {
		return
	}
	add := func(t task, every time.Duration, u urgency) {
		// Ticks are a little early or late.
		if asked := r.asked[t]; now.Sub(asked) >= every-time.Second/2 && !r.busy[t] {
			r.queue = append(r.queue, errand{t, u, asked})
		}
	}
	if s.Traffic.Per(s.Traffic.Top.Sum()) >= 10 {
		add(task{question: askMetrics}, metricsEvery, urgent)
	}
	if now.Sub(r.denied) < 10*time.Minute {
		return
	}
	lately, patrol := s.Now.Add(-2*time.Minute), r.nextOnPatrol(s, now)
	for n := range s.Registered() {
		down, late := n.Readiness() != watch.Ready, s.Late(n)
		suspect := down || late || len(n.Transitions) > 1 && s.Now.Sub(n.Since()) < 15*time.Minute
		u := routine
		switch {
		case n.Name == focus, late && !down, suspect && !down && n.Landed.After(lately):
			u = urgent
		case suspect:
			u = troubled
		}
		if log := (task{askLog, n.Name}); suspect && s.Now.Sub(n.Since()) < now.Sub(r.asked[log])-time.Second {
			add(log, suspectEvery, u) // a stall is logged only once it is over
		} else if suspect {
			add(log, logEvery, u)
		}
		if suspect || n.Name == focus || n.Name == patrol || n.Landed.After(lately) {
			add(task{askStats, n.Name}, suspectEvery, u)
		}
	}
	slices.SortFunc(r.queue, func(a, b errand) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), a.asked.Compare(b.asked), cmp.Compare(a.node, b.node), cmp.Compare(a.question, b.question))
	})
}

// nextOnPatrol names a node every patrolEvery, in turn. After each round it forgets those that are gone.
func (r *rota) nextOnPatrol(s *watch.Snapshot, now time.Time) string {
	if now.Sub(r.patrol) < patrolEvery {
		return ""
	}
	r.patrol = now
	first := ""
	for n := range s.Registered() {
		if n.Name > r.patrolled {
			r.patrolled = n.Name
			return n.Name
		}
		first = cmp.Or(first, n.Name)
	}
	maps.DeleteFunc(r.asked, func(t task, _ time.Time) bool { return t.node != "" && s.Node(t.node) == nil })
	r.patrolled = first
	return first
}

// start yields the tasks that there is room for. The second half of the budget is kept for nodes in trouble.
func (r *rota) start(now time.Time) iter.Seq[task] {
	return func(yield func(task) bool) {
		for len(r.queue) > 0 && len(r.busy) < inspectWorkers && r.budget > 0 && (r.queue[0].urgency > routine || r.budget >= inspectBurst/2) {
			t := r.queue[0].task
			r.queue, r.busy[t], r.asked[t] = r.queue[1:], true, now
			if !yield(t) {
				return
			}
		}
	}
}

// finish pays for a task, and leaves alone whoever did not answer.
func (r *rota) finish(t task, bytes int, err error, now time.Time) {
	delete(r.busy, t)
	if t.question == askMetrics {
		// The page is megabytes. It pays by waiting, or a storm would leave nothing for the nodes.
		r.asked[t] = r.asked[t].Add(max(0, time.Duration(bytes/inspectBytes)*time.Second-metricsEvery))
	} else {
		r.budget -= max(bytes, inspectLeast)
	}
	switch {
	case errors.Is(err, errNoProxy):
		r.queue, r.denied = nil, now
	case code(err) == http.StatusForbidden:
		r.asked[t] = now.Add(time.Hour)
	case err != nil:
		r.asked[t] = now.Add(logEvery / 2)
	}
}
