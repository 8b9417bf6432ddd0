package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/cluster/prom"
)

// This file uses a metrics server for the present: for the minutes before a node left, for disks that fill up, and in
// place of the kubelets where we may not ask those.

const (
	// metricsTick is how often it is decided whether anything needs asking.
	metricsTick = 2 * time.Second
	// secondHandEvery is the time between two readings of a troubled node.
	secondHandEvery = 15 * time.Second
	// reconnectEvery is for a server that did not answer, and outlookEvery for the disks' outlook.
	reconnectEvery = 5 * time.Minute
	outlookEvery   = 5 * time.Minute
	// maxSecondHand bounds the nodes that are asked about in one round.
	maxSecondHand = 5
)

// A metricsSource is the cluster's metrics server, once that has been found.
type metricsSource struct {
	server atomic.Pointer[prom.Server]
	// tried is closed after the first try at finding it.
	tried chan struct{}
}

// await returns the server, or nil if the first try has found none.
func (m *metricsSource) await(ctx context.Context) *prom.Server {
	select {
	case <-ctx.Done():
		return nil
	case <-m.tried:
		return m.server.Load()
	}
}

// metricsFailures holds the last error of each kind of question, for the status page.
type metricsFailures struct {
	mu     sync.Mutex
	byWhat map[string]string
	// told is the status that was stored last.
	told string
}

// reportMetrics updates the server's status with the result of a question.
func (s *Session) reportMetrics(ctx context.Context, server *prom.Server, what string, err error) {
	status := &watch.Status{Stream: watch.PrometheusStream, State: watch.Live, Reason: server.Describe()}
	f := &s.metricsFailures
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byWhat, what)
	if err != nil {
		f.byWhat[what] = err.Error()
	}
	for _, what := range slices.Sorted(maps.Keys(f.byWhat)) {
		status.Reason += "; it did not give " + what + ": " + f.byWhat[what]
	}
	if status.Reason != f.told && ctx.Err() == nil {
		f.told = status.Reason
		s.tell(ctx, watch.Observation{Status: status})
	}
}

// connectMetrics looks for the server, and reports whether it is worth another try later.
func (s *Session) connectMetrics(ctx context.Context, metrics *metricsSource) (mayChange bool) {
	server, err := s.conn.Prometheus(ctx, s.options.Settings.Prometheus(s.Name), s.snapshot())
	if err == nil {
		metrics.server.Store(server)
		s.reportMetrics(ctx, server, "its nodes", nil)
		return false
	}
	status := unavailable(watch.PrometheusStream, err)
	s.tell(ctx, watch.Observation{Status: status})
	return status.State == watch.Failed
}

// unavailable returns the status of an optional source that gave that error.
func unavailable(stream watch.Stream, err error) *watch.Status {
	return &watch.Status{Stream: stream, State: prom.StateAfter(err), Reason: err.Error()}
}

// followMetrics finds the metrics server, and asks it or the nodes' exporters about the present until ctx is done.
func (s *Session) followMetrics(ctx context.Context, metrics *metricsSource) {
	mayChange := s.connectMetrics(ctx, metrics)
	close(metrics.tried)
	lastTry := time.Now()
	var lastOutlook, lastRound time.Time
	onsetsRead := map[string]time.Time{}
	exporters := &exporterPatrol{Exporters: s.conn.Exporters()}
	for ok := true; ok; ok = pause(ctx, metricsTick) {
		if mayChange && time.Since(lastTry) > reconnectEvery {
			mayChange = s.connectMetrics(ctx, metrics)
			lastTry = time.Now()
			if metrics.server.Load() != nil {
				signal(s.lookout.further)
			}
		}
		now := s.Latest().Snapshot
		server := metrics.server.Load()
		hasMachines := server != nil && server.HasMachines
		if now.CutOff() {
			continue
		}
		if hasMachines {
			s.readOnsets(ctx, server, now, onsetsRead)
		}
		if hasMachines && time.Since(lastOutlook) > outlookEvery && !s.LookingBack() {
			lastOutlook = time.Now()
			s.readOutlook(ctx, server, now)
		}
		if !now.ProxyDenied || time.Since(lastRound) < secondHandEvery {
			continue
		}
		lastRound = time.Now()
		if hasMachines {
			s.readTroubled(ctx, server, now)
		} else {
			s.readExporters(ctx, exporters, now)
		}
	}
}

// downNodes lists the few nodes that went down last, leaving out those that were meant to.
func downNodes(now *watch.Snapshot) []*watch.NodeRecord {
	if now.ReadyCount() == now.NodeCount() {
		return nil
	}
	v := &facts.View{Snapshot: now}
	var down []*watch.NodeRecord
	for n := range now.Registered() {
		if n.Readiness() != watch.Ready && !facts.DowntimeExpected(v, n) {
			down = append(down, n)
		}
	}
	slices.SortStableFunc(down, func(a, b *watch.NodeRecord) int { return b.Since().Compare(a.Since()) })
	return facts.First(down, maxSecondHand)
}

// readOnsets reads the minutes before each node went down, once for each outage. read holds those that it has read.
func (s *Session) readOnsets(ctx context.Context, server *prom.Server, now *watch.Snapshot, read map[string]time.Time) {
	const before, after = 10 * time.Minute, 3 * time.Minute
	maps.DeleteFunc(read, func(node string, _ time.Time) bool { return !now.Node(node).IsRegistered() })
	for _, n := range downNodes(now) {
		if read[n.Name].Equal(n.Since()) {
			continue
		}
		read[n.Name] = n.Since()
		span := watch.Span{From: n.Since().Add(-before), To: facts.Earliest(now.Now, n.Since().Add(after))}
		s.tellFigures(ctx, server, n, span)
	}
}

// readTroubled reads the last minutes of the nodes that are down or strained.
func (s *Session) readTroubled(ctx context.Context, server *prom.Server, now *watch.Snapshot) {
	const recent = 4 * time.Minute
	nodes := downNodes(now)
	strained, err := server.Strained(ctx, now)
	s.reportMetrics(ctx, server, "the strained nodes", err)
	for _, name := range strained {
		if n := now.Node(name); n.IsRegistered() && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	for _, n := range facts.First(nodes, maxSecondHand) {
		s.tellFigures(ctx, server, n, watch.Span{From: now.Now.Add(-recent), To: now.Now})
	}
}

// tellFigures stores a node's samples of the span. Where we may not probe it, the last scrape stands in for a probe.
func (s *Session) tellFigures(ctx context.Context, server *prom.Server, n *watch.NodeRecord, span watch.Span) {
	r, err := server.Figures(ctx, n, span)
	s.reportMetrics(ctx, server, "a node's figures", err)
	for _, sample := range r.Samples {
		s.tell(ctx, watch.Observation{Sample: sample})
	}
	now := s.Latest()
	if len(r.Probes) == 0 || !now.ProxyDenied || !now.MissedHeartbeat(n) {
		return
	}
	probe := r.Probes[len(r.Probes)-1]
	last := n.LastProbe()
	if isNew := last == nil || last.Witness == "" || probe.At.After(last.At); isNew {
		s.tell(ctx, watch.Observation{Probe: probe})
	}
}

func (s *Session) readOutlook(ctx context.Context, server *prom.Server, now *watch.Snapshot) {
	outlook, err := server.DiskOutlook(ctx, now)
	s.reportMetrics(ctx, server, "the disks' outlook", err)
	if err == nil && len(outlook.Disks)+len(now.DiskOutlook.Disks) > 0 {
		s.tell(ctx, watch.Observation{DiskOutlook: outlook})
	}
}
