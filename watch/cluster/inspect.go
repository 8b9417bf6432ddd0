package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"kubevitals/internal/crash"
	"kubevitals/watch"
	"kubevitals/watch/kubelet"
)

// The budget for asking nodes and the server about themselves.
const (
	inspectWorkers = 3
	inspectBytes   = 128 << 10 // per second, on average, after decompression
	inspectBurst   = 4 << 20
	inspectLeast   = 16 << 10         // what any request is counted as
	suspectEvery   = 2 * time.Second  // a suspect's statistics
	patrolEvery    = 5 * time.Second  // one other node's
	logEvery       = 30 * time.Second // a troubled node's log
	metricsEvery   = 10 * time.Second // the server's metrics, during a storm of writes
	inspectLimit   = 5 * time.Second
)

var errNoProxy = errors.New("needs get on nodes/proxy, which would add kubelet logs and disk, memory and CPU statistics")

// An inspector decides whom to ask next. Its fields are its own goroutine's.
type inspector struct {
	conn   *Conn
	asked  map[task]time.Time
	busy   map[task]bool
	meters map[string]*kubelet.Meter
	budget int
	// The patrol last asked the node of that name, at that time.
	patrolled string
	patrol    time.Time
	denied    time.Time
	counter   writeMeter
}

type task struct{ kind, node string }

type outcome struct {
	task
	watch.Observation
	bytes int
	err   error
}

// Inspect emits nodes' statistics and logs, and the server's write rates, until
// ctx is done. Suspects come first, and early, since a dead node answers
// nothing. Focus names a node that the operator is looking at, or is empty.
func (c *Conn) Inspect(ctx context.Context, latest func() (s *watch.Snapshot, focus string), emit func(watch.Observation)) {
	in := &inspector{conn: c, asked: map[task]time.Time{}, busy: map[task]bool{}, meters: map[string]*kubelet.Meter{}, budget: inspectBurst}
	done := make(chan outcome, inspectWorkers)
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	var running sync.WaitGroup
	defer running.Wait()
	var queue []errand
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			queue, in.budget = nil, min(inspectBurst, in.budget+inspectBytes)
		case out := <-done:
			delete(in.busy, out.task)
			in.budget -= max(out.bytes, inspectLeast)
			in.rest(out)
			if out.Observation != (watch.Observation{}) && ctx.Err() == nil {
				out.At = c.Now()
				emit(out.Observation)
			}
		}
		s, focus := latest()
		if s.Streams[watch.Nodes].State != watch.Live || s.Frozen() || in.budget <= 0 {
			continue
		}
		if len(queue) == 0 {
			queue = in.due(s, focus)
		}
		for ; len(queue) > 0 && len(in.busy) < inspectWorkers; queue = queue[1:] {
			t := queue[0].task
			in.busy[t], in.asked[t] = true, time.Now()
			if t.kind == "stats" && in.meters[t.node] == nil {
				in.meters[t.node] = &kubelet.Meter{}
			}
			meter := in.meters[t.node]
			running.Go(crash.Guard(func() { done <- in.ask(ctx, t, meter) }))
		}
	}
}

// rest leaves alone whoever did not answer.
func (in *inspector) rest(out outcome) {
	switch {
	case errors.Is(out.err, errNoProxy):
		in.denied = time.Now()
	case code(out.err) == http.StatusForbidden:
		in.asked[out.task] = time.Now().Add(time.Hour)
	case out.err != nil:
		in.asked[out.task] = time.Now().Add(logEvery / 2)
	}
}

// An errand is a task with its place in the queue.
type errand struct {
	task
	urgency urgency
	asked   time.Time
}

type urgency int

const (
	routine urgency = iota
	troubled
	// urgent is for what will be too late in a moment, and for what the operator is looking at.
	urgent
)

// due lists what is worth asking now, the most urgent first.
func (in *inspector) due(s *watch.Snapshot, focus string) (errands []errand) {
	now := time.Now()
	add := func(t task, every time.Duration, u urgency) {
		// The second half of the budget is kept for nodes in trouble.
		if asked := in.asked[t]; now.Sub(asked) >= every && !in.busy[t] && (u > routine || in.budget >= inspectBurst/2) {
			errands = append(errands, errand{t, u, asked})
		}
	}
	if s.Traffic.Per(s.Traffic.Top.Sum()) >= 10 {
		add(task{kind: "metrics"}, metricsEvery, urgent)
	}
	if now.Sub(in.denied) < 10*time.Minute {
		return errands
	}
	lately, patrol := s.Now.Add(-2*time.Minute), in.nextOnPatrol(s)
	for n := range s.Registered() {
		u, down, late := routine, n.Readiness() != watch.Ready, s.Late(n)
		if n.Name == focus || late && !down {
			u = urgent
		} else if down {
			u = troubled
		}
		suspect := down || late || len(n.Transitions) > 1 && s.Now.Sub(n.Since()) < 15*time.Minute
		if log := (task{"log", n.Name}); suspect && s.Now.Sub(n.Since()) < now.Sub(in.asked[log])-time.Second {
			add(log, suspectEvery, max(u, troubled)) // a stall is logged only once it is over
		} else if suspect {
			add(log, logEvery, max(u, troubled))
		}
		if suspect || n.Name == focus || n.Name == patrol || n.Landed.After(lately) {
			add(task{"stats", n.Name}, suspectEvery, u)
		}
	}
	slices.SortFunc(errands, func(a, b errand) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), a.asked.Compare(b.asked), cmp.Compare(a.node, b.node), cmp.Compare(a.kind, b.kind))
	})
	return errands
}

// nextOnPatrol names a node every patrolEvery, in turn. After each round it forgets those that are gone.
func (in *inspector) nextOnPatrol(s *watch.Snapshot) string {
	if time.Since(in.patrol) < patrolEvery {
		return ""
	}
	in.patrol = time.Now()
	first := ""
	for n := range s.Registered() {
		if n.Name > in.patrolled {
			in.patrolled = n.Name
			return n.Name
		}
		first = cmp.Or(first, n.Name)
	}
	for t := range in.asked {
		if t.node != "" && s.Node(t.node) == nil {
			delete(in.asked, t)
			delete(in.meters, t.node)
		}
	}
	in.patrolled = first
	return first
}

func (in *inspector) ask(ctx context.Context, t task, meter *kubelet.Meter) outcome {
	out := outcome{task: t}
	switch t.kind {
	case "log":
		var log NodeLog
		log, out.err = in.conn.Log(ctx, t.node)
		out.Log, out.bytes = log.Facts, len(log.Text)
		if out.err != nil {
			out.Log = &watch.Log{Node: t.node, Err: out.err.Error()}
		}
	case "stats":
		out.Sample, out.bytes, out.err = in.conn.sample(ctx, t.node, meter)
		if out.err != nil {
			out.Sample = &watch.Sample{Node: t.node, Err: out.err.Error()}
		}
	default:
		var page []byte
		page, out.err = in.conn.fetch(ctx, "/metrics", nil, 32<<20, 2*inspectLimit)
		if out.err == nil {
			out.Metrics, out.bytes = in.counter.rates(page, time.Now()), len(page)
		} else if code(out.err) == http.StatusForbidden {
			out.Metrics = &watch.Metrics{Err: "needs get on the URL /metrics"}
		}
	}
	return out
}

func (c *Conn) sample(ctx context.Context, node string, meter *kubelet.Meter) (*watch.Sample, int, error) {
	summary, err := c.fetch(ctx, proxyPath(node, "stats/summary"), nil, 8<<20, inspectLimit)
	if err != nil {
		return nil, 0, proxyError(err)
	}
	var cadvisor io.Reader
	counters, err := c.fetch(ctx, proxyPath(node, "metrics/cadvisor"), nil, 16<<20, inspectLimit)
	if err == nil {
		cadvisor = bytes.NewReader(counters)
	}
	sample, err := meter.Sample(node, c.Now(), bytes.NewReader(summary), cadvisor)
	return sample, len(summary) + len(counters), err
}

func proxyPath(node, path string) string { return "/api/v1/nodes/" + node + "/proxy/" + path }

func proxyError(err error) error {
	if code(err) == http.StatusForbidden {
		return errNoProxy
	}
	return fmt.Errorf("the kubelet does not answer: %w", err)
}
