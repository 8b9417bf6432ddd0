package session

import (
	"context"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/cluster/prom"
)

// An exporterPatrol reads node-exporter's pods, where we may not ask kubelets and there is no metrics server.
type exporterPatrol struct {
	*prom.Exporters
	// rounds counts the rounds so far, which decides whose turn it is.
	rounds int
	// state is what was last said of the exporters as a source.
	state watch.State
}

// healthyToRead returns the Ready nodes that show strain, and a few others in turn. Each of those is read in two rounds
// running, since a rate takes two readings.
func (p *exporterPatrol) healthyToRead(now *watch.Snapshot) []*watch.NodeRecord {
	var ready, strained []*watch.NodeRecord
	for n := range now.Registered() {
		if n.Readiness() != watch.Ready || now.Late(n) {
			continue
		}
		ready = append(ready, n)
		if now.Strained(n) {
			strained = append(strained, n)
		}
	}
	nodes := facts.First(strained, maxSecondHand)
	for i := range min(maxSecondHand, len(ready)) {
		if n := ready[(p.rounds/2*maxSecondHand+i)%len(ready)]; !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	p.rounds++
	return nodes
}

// readExporters reads the healthy nodes first, since a silent node's failure to answer counts only if they do.
func (s *Session) readExporters(ctx context.Context, p *exporterPatrol, now *watch.Snapshot) {
	if p.state == watch.Forbidden {
		return
	}
	healthy := p.healthyToRead(now)
	healthyAnswers := false
	var lastErr error
	for _, n := range slices.Concat(healthy, downNodes(now)) {
		sample, err := p.Read(ctx, n)
		if sample != nil {
			s.tell(ctx, watch.Observation{Sample: sample})
		}
		lastErr = err
		if prom.StateAfter(err) == watch.Forbidden {
			break
		}
		if slices.Contains(healthy, n) {
			healthyAnswers = healthyAnswers || err == nil
		} else if probe := prom.ProbeOf(n.Name, s.conn.Now(), err, healthyAnswers); probe != nil && now.MissedHeartbeat(n) {
			s.tell(ctx, watch.Observation{Probe: probe})
		}
	}
	status := &watch.Status{Stream: watch.ExporterStream, State: watch.Live, Reason: "read through pods/proxy"}
	if !healthyAnswers && lastErr != nil {
		status = unavailable(watch.ExporterStream, lastErr)
	}
	if status.State != p.state {
		p.state = status.State
		s.tell(ctx, watch.Observation{Status: status})
	}
}
