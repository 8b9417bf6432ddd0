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
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			in.budget = min(inspectBurst, in.budget+inspectBytes)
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
		for _, t := range in.due(s, focus) {
			if len(in.busy) == inspectWorkers {
				break
			}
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

// due lists what is worth asking now, the most urgent first.
func (in *inspector) due(s *watch.Snapshot, focus string) []task {
	var tasks []task
	add := func(t task, every time.Duration) {
		if !in.busy[t] && time.Since(in.asked[t]) >= every {
			tasks = append(tasks, t)
		}
	}
	if s.Traffic.Per(s.Traffic.Top.Sum()) >= 10 {
		add(task{kind: "metrics"}, metricsEvery)
	}
	if time.Since(in.denied) < 10*time.Minute {
		return tasks
	}
	lately := s.Now.Add(-2 * time.Minute)
	for n := range s.Registered() {
		troubled := n.Readiness() != watch.Ready || s.Late(n) || len(n.Transitions) > 1 && s.Now.Sub(n.Since()) < 15*time.Minute
		if log := (task{"log", n.Name}); troubled && s.Now.Sub(n.Since()) < time.Since(in.asked[log])-time.Second {
			add(log, suspectEvery) // a stall is logged only once it is over
		} else if troubled {
			add(log, logEvery)
		}
		if troubled || n.Name == focus || n.Landed.After(lately) {
			add(task{"stats", n.Name}, suspectEvery)
		}
	}
	rank := func(t task) int {
		if n := s.Node(t.node); n == nil || t.node == focus || s.Late(n) && n.Readiness() == watch.Ready {
			return 0
		} else if n.Readiness() != watch.Ready || t.kind == "log" {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(tasks, func(a, b task) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), in.asked[a].Compare(in.asked[b]))
	})
	if in.budget < inspectBurst/2 { // the rest is kept for nodes in trouble
		return slices.DeleteFunc(tasks, func(t task) bool { return rank(t) == 2 })
	}
	if time.Since(in.patrol) >= patrolEvery {
		if stats := (task{"stats", in.nextOnPatrol(s)}); stats.node != "" && !slices.Contains(tasks, stats) {
			add(stats, suspectEvery)
		}
	}
	return tasks
}

// nextOnPatrol goes round the nodes by name, and after each round forgets those that are gone.
func (in *inspector) nextOnPatrol(s *watch.Snapshot) string {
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
