package poll

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
)

// The budget for asking nodes and the server about themselves. Bytes are counted as they cross the link.
const (
	inspectWorkers = 3
	inspectBytes   = 128 << 10 // per second, on average: for nodes, and again for the server's metrics
	inspectBurst   = 4 << 20
	inspectLeast   = 16 << 10 // what any request is counted as, but for a probe
	probeBytes     = 2 << 10
	// The patrol of nodes that show no trouble may take this much of it, and asks one node a second at most.
	patrolBytes = inspectBytes / 2
	patrolBurst = inspectBurst / 2
	// So may logs, or the journals of many troubled nodes would leave nothing for their statistics.
	logShare = inspectBytes / 2
	logBurst = inspectBurst / 2
)

// How often a question is asked, if the budget allows.
const (
	patrolEvery  = 30 * time.Second // a healthy node's summary
	logEvery     = 30 * time.Second // a troubled node's log
	compareEvery = 5 * time.Minute  // a healthy node's log, to compare with
	crashEvery   = time.Minute      // a crashed container's log, if it could not be read
	metricsEvery = 10 * time.Second // the server's metrics, during a storm of writes
	healthEvery  = 30 * time.Second // the server's own checks, and a third of that while they fail
	vitalsEvery  = 5 * time.Minute  // a healthy kubelet's metrics
	vitalsGap    = 5 * time.Second  // between those of any two nodes
	oldEvery     = time.Minute      // a probe of a node that has long been silent
	deniedEvery  = 10 * time.Minute // anything, without the right
)

type question int

const (
	askProbe   question = iota
	askWitness          // the same of a healthy node
	askCalls            // a kubelet's own metrics
	askLog
	askCrash   // the log of a container that has crashed
	askStats   // the summary, and cAdvisor's disk counters
	askSummary // the summary alone
	askMetrics // of the server, not of a node
	askHealth
	askVitals // the early warnings in a kubelet's metrics
)

// A lane is a number of questions that may be open at once.
type lane int

// A dead node keeps a probe waiting for a minute, so probes hold up nothing else.
const (
	readLane lane = iota
	logLane
	probeLane
	witnessLane
	healthLane
)

var laneWidth = [...]int{readLane: inspectWorkers, logLane: 2, probeLane: 8, witnessLane: 1, healthLane: 1}

func (q question) lane() lane {
	switch q {
	case askProbe, askCalls:
		return probeLane
	case askWitness:
		return witnessLane
	case askHealth:
		return healthLane
	case askLog, askCrash:
		return logLane
	}
	return readLane
}

type task struct {
	question question
	node     string
	crashed  crashed
}

func (q question) of(node string) task { return task{question: q, node: node} }

type urgency int

const (
	routine urgency = iota
	troubled
	// urgent is for the node that the operator is looking at, and for one that may
	// not answer much longer: it is late, or has just recovered and got a new pod.
	urgent
)

// A queuedPoll is a task with its place in the queue.
type queuedPoll struct {
	task
	urgency urgency
	asked   time.Time
}

// An allowance is of bytes. They are paid afterwards, since a reply's size is not known before, so it can be in debt.
type allowance struct{ bytes *rate.Limiter }

func (a allowance) left(now time.Time) int { return int(a.bytes.TokensAt(now)) }

func (a allowance) pay(bytes int, now time.Time) {
	for ; bytes > 0; bytes -= a.bytes.Burst() { // the limiter refuses more than its burst at once
		a.bytes.ReserveN(now, min(bytes, a.bytes.Burst()))
	}
}

// A scheduler decides whom to ask next, within the budget.
type scheduler struct {
	queue []queuedPoll // the most urgent first
	asked map[task]time.Time
	busy  map[task]bool
	// Patrol is the part of the budget that nodes with no trouble may take, and logs the part for those.
	budget, patrol, logs allowance
	// When nodes/proxy, and pods/log, were last refused.
	denied, deniedLogs time.Time
	swept              time.Time
	// When any node's vitals were last asked for.
	vitals time.Time
	// Masters names the control-plane nodes, as of that layout.
	masters []string
	layout  uint64
}

func newScheduler() *scheduler {
	return &scheduler{
		asked: map[task]time.Time{}, busy: map[task]bool{},
		budget: allowance{rate.NewLimiter(inspectBytes, inspectBurst)},
		patrol: allowance{rate.NewLimiter(patrolBytes, patrolBurst)},
		logs:   allowance{rate.NewLimiter(logShare, logBurst)},
	}
}

// plan is called once a second. It queues what is worth asking.
func (r *scheduler) plan(s *watch.Snapshot, focus string, now time.Time) {
	r.queue = r.queue[:0]
	p := &round{
		scheduler: r, s: s, now: now, patrolLeft: r.patrol.left(now),
		often: min(max(2*time.Second, s.Grace.Period/10), 5*time.Second),
	}
	if !s.Has(watch.Nodes) {
		return
	}
	if s.Loading(watch.Pods) || s.Backlog > 5*time.Second { // only suspects are worth the link's time
		p.patrolLeft, r.vitals = 0, now
	}
	if p.addHealth(); s.Frozen() { // the server's checks may tell why we see nothing
		return
	}
	if now.Sub(r.swept) > time.Minute {
		r.swept = now
		maps.DeleteFunc(r.asked, func(t task, at time.Time) bool {
			return t.node != "" && s.Node(t.node) == nil || t.question == askCrash && now.Sub(at) > crashEvery
		})
	}
	if s.Traffic.Per(s.Traffic.Top.Sum()) >= 10 {
		p.add(task{question: askMetrics}, metricsEvery, urgent)
	} else if t := (task{question: askMetrics}); p.due(t, healthEvery) && p.suspectsEtcd() {
		p.add(t, healthEvery, troubled)
	}
	if now.Sub(r.denied) > deniedEvery {
		p.addNodes(focus)
	}
	if now.Sub(r.deniedLogs) > deniedEvery {
		p.addCrashes()
	}
	slices.SortFunc(r.queue, func(a, b queuedPoll) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), a.asked.Compare(b.asked), cmp.Compare(a.node, b.node),
			cmp.Compare(a.question, b.question), cmp.Compare(a.crashed.uid, b.crashed.uid))
	})
}

// start yields the tasks that there is room for. The second half of the budget is kept for nodes in trouble.
func (r *scheduler) start(now time.Time) iter.Seq[task] {
	return func(yield func(task) bool) {
		for r.budget.left(now) > 0 {
			room := laneWidth
			for t := range r.busy {
				room[t.question.lane()]--
			}
			i := slices.IndexFunc(r.queue, func(e queuedPoll) bool {
				affordable := (e.urgency > routine || r.budget.left(now) >= inspectBurst/2) &&
					(e.question != askSummary || r.patrol.left(now) > 0) &&
					(e.question.lane() != logLane || r.logs.left(now) > 0)
				return affordable && room[e.question.lane()] > 0
			})
			if i < 0 {
				return
			}
			t := r.queue[i].task
			r.queue, r.busy[t], r.asked[t] = slices.Delete(r.queue, i, i+1), true, now
			if t.question == askVitals {
				r.vitals = now
			}
			if !yield(t) {
				return
			}
		}
	}
}

// finish pays for a task, and leaves alone whoever did not answer.
func (r *scheduler) finish(t task, bytes int, err error, now time.Time) {
	delete(r.busy, t)
	switch t.question {
	case askMetrics:
		// The page is megabytes. It pays by waiting, or a storm would leave nothing for the nodes.
		r.asked[t] = r.asked[t].Add(max(0, time.Duration(bytes/inspectBytes)*time.Second-metricsEvery))
	case askProbe, askWitness, askHealth:
		r.budget.pay(probeBytes, now)
	case askLog, askCrash:
		r.logs.pay(max(bytes, inspectLeast), now)
		r.budget.pay(max(bytes, inspectLeast), now)
	case askSummary:
		r.patrol.pay(max(bytes, patrolBytes), now)
		fallthrough
	default:
		r.budget.pay(max(bytes, inspectLeast), now)
	}
	switch {
	case errors.Is(err, errNoProxy):
		r.queue, r.denied = nil, now
	case errors.Is(err, errNoPodLogs):
		r.deniedLogs = now
	case transport.Code(err) == http.StatusForbidden,
		transport.Code(err) == http.StatusNotFound && t.question == askHealth:
		r.asked[t] = now.Add(time.Hour)
	case err != nil && t.question != askStats && t.question.lane() <= logLane:
		r.asked[t] = now.Add(logEvery / 2)
	case err != nil:
		r.asked[t] = now
	}
}
