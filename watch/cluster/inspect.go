package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"kubevitals/internal/crash"
	"kubevitals/watch"
	"kubevitals/watch/kubelet"
)

// inspectLimit is how long a node has to answer.
const inspectLimit = 5 * time.Second

var errNoProxy = errors.New("needs get on nodes/proxy, which would add kubelet logs and disk, memory and CPU statistics")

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
	r, meters, writes := newRota(), map[string]*kubelet.Meter{}, &writeMeter{}
	done := make(chan outcome, inspectWorkers)
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick.C:
			s, focus := latest()
			r.plan(s, focus, now)
			maps.DeleteFunc(meters, func(node string, _ *kubelet.Meter) bool {
				return now.Sub(r.asked[task{askStats, node}]) > 15*time.Minute
			})
		case out := <-done:
			r.finish(out.task, out.bytes, out.err, time.Now())
			if out.Observation != (watch.Observation{}) && ctx.Err() == nil {
				out.At = c.Now()
				emit(out.Observation)
			}
		}
		for t := range r.start(time.Now()) {
			if t.question == askStats && meters[t.node] == nil {
				meters[t.node] = &kubelet.Meter{}
			}
			meter := meters[t.node]
			running.Go(crash.Guard(func() { done <- c.ask(ctx, t, meter, writes) }))
		}
	}
}

func (c *Conn) ask(ctx context.Context, t task, meter *kubelet.Meter, writes *writeMeter) outcome {
	out := outcome{task: t}
	switch t.question {
	case askLog:
		var log NodeLog
		log, out.err = c.Log(ctx, t.node)
		out.Log, out.bytes = log.Facts, len(log.Text)
		if out.err != nil {
			out.Log = &watch.Log{Node: t.node, Err: out.err.Error()}
		}
	case askStats:
		out.Sample, out.bytes, out.err = c.sample(ctx, t.node, meter)
		if out.err != nil {
			out.Sample = &watch.Sample{Node: t.node, Err: out.err.Error()}
		}
	case askMetrics:
		var page []byte
		page, out.err = c.fetch(ctx, "/metrics", nil, 32<<20, 2*inspectLimit)
		if out.err == nil {
			out.Metrics, out.bytes = writes.rates(page, time.Now()), len(page)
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
