package prom

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file asks about one node: its load, the pods behind that, and whether its kubelet and its machine answered.

// Recollect returns what the server has of one node within the span. A part that fails costs only its own evidence.
func (s *Server) Recollect(ctx context.Context, n *watch.NodeRecord, span watch.Span) *watch.Recollection {
	r, err := s.Figures(ctx, n, span)
	if err == nil {
		err = s.addPods(ctx, r)
	}
	if err != nil {
		r.Err = err.Error()
	}
	return r
}

// Figures is Recollect without the node's pods. After an error it returns what it has got so far.
func (s *Server) Figures(ctx context.Context, n *watch.NodeRecord, span watch.Span) (*watch.Recollection, error) {
	r := &watch.Recollection{Node: n.Name, Witness: watch.FromMetrics, Span: span, Resolution: s.interval}
	instance := instanceOf(n.Name, addressOf(n))
	scrapes, err := s.machineScrapes(ctx, instance, span)
	if err != nil {
		return r, err
	}
	if len(scrapes) > 0 {
		s.machinesSeen.Store(n.Name, true)
	}
	r.Samples = samplesOf(n.Name, watch.FromMetrics, scrapes)
	r.Boots = bootsOf(scrapes)
	if err := s.addProbes(ctx, r, instance, scrapes); err != nil {
		return r, err
	}
	return r, s.addPodLoads(ctx, r, instance)
}

// machineScrapes returns node-exporter's figures, in order.
func (s *Server) machineScrapes(ctx context.Context, instance string, span watch.Span) ([]*scrape, error) {
	if !s.HasMachines {
		return nil, nil
	}
	// A matcher that takes the empty value lets through the series without that label.
	selector := fmt.Sprintf(`{__name__=~%q,%s,mode=~"|idle|iowait",mountpoint=~%q,device!~"(loop|ram|zram|sr|nbd).*"}`,
		strings.Join(machineSeries, "|"), instance, "|"+strings.Join(nodeMounts, "|"))
	series, err := s.raw(ctx, selector, span)
	byTime := map[model.Time]*scrape{}
	for _, one := range series {
		label := func(name string) string { return string(one.Metric[model.LabelName(name)]) }
		for _, point := range one.Values {
			if byTime[point.Timestamp] == nil {
				byTime[point.Timestamp] = newScrape(timeOf(point.Timestamp))
			}
			byTime[point.Timestamp].add(label(model.MetricNameLabel), label, float64(point.Value))
		}
	}
	var scrapes []*scrape
	for _, at := range slices.Sorted(maps.Keys(byTime)) {
		// Two servers of a pair each scrape the machine, and a rate over the moment between them would be noise.
		if len(scrapes) == 0 || byTime[at].at.Sub(scrapes[len(scrapes)-1].at) > s.interval*2/3 {
			scrapes = append(scrapes, byTime[at])
		}
	}
	return scrapes, err
}

// bootsOf lists the times at which the machine started between two scrapes.
func bootsOf(scrapes []*scrape) []time.Time {
	var boots []time.Time
	for i := 1; i < len(scrapes); i++ {
		if hasRebooted(scrapes[i-1], scrapes[i]) {
			boots = append(boots, time.Unix(int64(scrapes[i].value(bootTime)), 0).UTC())
		}
	}
	return boots
}

// quickFailure is the time within which a scrape fails if its connection is refused.
const quickFailure = 2 * time.Second

// addProbes works out, from each scrape of the kubelet, what a probe would have shown.
func (s *Server) addProbes(ctx context.Context, r *watch.Recollection, instance string, machine []*scrape) error {
	selector := fmt.Sprintf(`{__name__=~"up|scrape_duration_seconds",%s,job=~".*(kubelet|kubernetes-nodes).*"}`, instance)
	series, err := s.raw(ctx, selector, r.Span)
	// A kubelet is often scraped at several paths, and any one of them will do.
	i := slices.IndexFunc(series, func(one *model.SampleStream) bool { return one.Metric[model.MetricNameLabel] == "up" })
	if i < 0 {
		return err
	}
	took := map[model.Time]float64{}
	for _, one := range series {
		for _, point := range one.Values {
			if one.Metric[model.MetricNameLabel] != "up" {
				took[point.Timestamp] = float64(point.Value)
			}
		}
	}
	for _, point := range series[i].Values {
		if point.Value == 1 {
			s.kubeletsSeen.Store(r.Node, true)
		}
		// A scrape that has never worked says nothing of the node.
		if _, hasWorked := s.kubeletsSeen.Load(r.Node); !hasWorked {
			continue
		}
		probe := &watch.Probe{Node: r.Node, At: timeOf(point.Timestamp), Witness: watch.FromMetrics}
		isLast := r.To.Sub(probe.At) < s.interval*3/2 // The machine's next scrape may come after the span.
		if s.describeScrape(probe, point.Value == 1, took[point.Timestamp], machine, isLast) {
			r.Probes = append(r.Probes, probe)
		}
	}
	return nil
}

// describeScrape sets the outcome of a probe from a scrape of the kubelet, and reports whether it could tell.
func (s *Server) describeScrape(p *watch.Probe, answered bool, seconds float64, machine []*scrape, isLast bool) bool {
	// The machine is scraped at other moments than its kubelet, so it must have answered both before and after.
	hasScrape := func(from, to time.Time) bool {
		return slices.ContainsFunc(machine, func(m *scrape) bool { return watch.Span{From: from, To: to}.Contains(m.at) })
	}
	margin := s.interval * 3 / 2
	answeredAfter := hasScrape(p.At.Add(time.Second), p.At.Add(margin))
	machineAnswered := answeredAfter && hasScrape(p.At.Add(-margin), p.At.Add(time.Second))
	_, machineDidBefore := s.machinesSeen.Load(p.Node)
	switch {
	case answered:
		p.Outcome = watch.Answered
		p.Err = "its kubelet answers Prometheus"
	case machineAnswered && seconds < quickFailure.Seconds():
		p.Outcome = watch.PortClosed
		p.Err = "Prometheus's scrape of its kubelet fails at once, and that of its node-exporter works"
	case machineAnswered:
		p.Outcome = watch.NoHandshake
		p.Err = "Prometheus's scrape of its kubelet fails after " + words.Seconds(seconds) +
			", and that of its node-exporter works"
	case machineDidBefore && !answeredAfter && !isLast:
		p.Outcome = watch.NoMachine
		p.Err = "Prometheus's scrapes of its kubelet and of its node-exporter both fail"
	default:
		return false
	}
	return true
}

// heaviestPods is how many pods are kept of each sample, for each resource.
const heaviestPods = 3

// addPodLoads adds the heaviest pods to the samples, from the kubelet's cAdvisor.
func (s *Server) addPodLoads(ctx context.Context, r *watch.Recollection, instance string) error {
	if len(r.Samples) == 0 {
		return nil
	}
	// cAdvisor refreshes its counters in its own time, so a rate is taken from the last two values that differ in time.
	span := duration(max(time.Minute, 3*s.interval))
	rateOf := func(name string) string { return fmt.Sprintf(`irate(%s{%s,pod!=""}[%s])`, name, instance, span) }
	var parts []string
	for use, query := range map[string]string{
		"ops":    rateOf("container_fs_reads_total") + " + " + rateOf("container_fs_writes_total"),
		"bytes":  rateOf("container_fs_reads_bytes_total") + " + " + rateOf("container_fs_writes_bytes_total"),
		"cpu":    rateOf("container_cpu_usage_seconds_total"),
		"memory": fmt.Sprintf(`last_over_time(container_memory_working_set_bytes{%s,pod!=""}[%s])`, instance, span),
	} {
		// A pod's own cgroup has the sum of its containers, and a mapped device repeats its disk. So the greatest counts.
		heaviest := fmt.Sprintf("topk(%d, max by (namespace, pod) (%s) > 0)", heaviestPods, query)
		parts = append(parts, fmt.Sprintf(`label_replace(%s, "use", %q, "", "")`, heaviest, use))
	}
	series, err := s.stepped(ctx, strings.Join(parts, " or "), r.Span, s.interval)
	for _, one := range series {
		pod := string(one.Metric["namespace"] + "/" + one.Metric["pod"])
		for _, point := range one.Values {
			i := slices.IndexFunc(r.Samples, func(sample *watch.Sample) bool {
				return sample.At.Sub(timeOf(point.Timestamp)).Abs() <= s.interval/2
			})
			if i >= 0 {
				addPodLoad(r.Samples[i], pod, string(one.Metric["use"]), float64(point.Value))
			}
		}
	}
	return err
}

func addPodLoad(s *watch.Sample, pod, use string, value float64) {
	if s.Pods == nil {
		s.Pods = map[string]watch.Load{}
	}
	load := s.Pods[pod]
	switch use {
	case "ops":
		load.Ops = value
	case "bytes":
		load.Bytes = value
	case "cpu":
		load.CPU = value
	case "memory":
		load.Memory = value
	}
	s.Pods[pod] = load
}
