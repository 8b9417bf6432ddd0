package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"kubevitals/watch"
	"kubevitals/watch/internal/series"
)

// A Meter turns one node's successive statistics into samples.
type Meter struct {
	at       time.Time
	counters map[string]watch.Load // by pod; the node's own under ""
	rates    map[string]watch.Load
}

// Sample reads stats/summary and, if not nil, metrics/cadvisor.
func (m *Meter) Sample(node string, at time.Time, summary, cadvisor io.Reader) (*watch.Sample, error) {
	var sum stats.Summary
	if err := json.NewDecoder(summary).Decode(&sum); err != nil {
		return nil, fmt.Errorf("unreadable stats/summary: %w", err)
	}
	s := &watch.Sample{Node: node, At: at, Load: load(sum.Node.CPU, sum.Node.Memory)}
	if cpu := sum.Node.CPU; cpu != nil {
		s.CPUWait = waiting(cpu.PSI)
	}
	if memory := sum.Node.Memory; memory != nil {
		s.MemoryWait, s.MemoryFree = waiting(memory.PSI), amount(memory.AvailableBytes)
	}
	if sum.Node.IO != nil {
		s.IOWait = waiting(sum.Node.IO.PSI)
	}
	pods := map[string]watch.Load{}
	for _, p := range sum.Pods {
		l := load(p.CPU, p.Memory)
		if p.CPU == nil { // older kubelets report only containers
			for _, c := range p.Containers {
				part := load(c.CPU, c.Memory)
				l.CPU, l.Memory = l.CPU+part.CPU, l.Memory+part.Memory
			}
		}
		pods[p.PodRef.Namespace+"/"+p.PodRef.Name] = l
	}
	if cadvisor != nil && m.readDisks(cadvisor, at) {
		s.Ops, s.Bytes, s.HasDisk = m.rates[""].Ops, m.rates[""].Bytes, true
		for name, rate := range m.rates {
			l := pods[name]
			l.Ops, l.Bytes = rate.Ops, rate.Bytes
			pods[name] = l
		}
		delete(pods, "")
	}
	s.Pods = heaviest(pods)
	return s, nil
}

// readDisks reports whether there are rates.
func (m *Meter) readDisks(cadvisor io.Reader, at time.Time) bool {
	all, err := series.Read(cadvisor, "container_fs_reads_total", "container_fs_writes_total", "container_fs_reads_bytes_total", "container_fs_writes_bytes_total")
	if err != nil {
		return false
	}
	// A mapped device repeats the traffic of the disk under it, and a pod's own
	// cgroup that of its containers: take the largest of each, never their sum.
	type part struct {
		pod, device string
		containers  bool
	}
	parts := map[part]watch.Load{}
	for _, s := range all {
		p := part{device: s.Labels["device"], containers: cmp.Or(s.Labels["container"], s.Labels["container_name"]) != ""}
		if pod := cmp.Or(s.Labels["pod"], s.Labels["pod_name"]); pod != "" {
			p.pod = s.Labels["namespace"] + "/" + pod
		} else if s.Labels["id"] != "/" {
			continue
		} else if !s.At.IsZero() {
			at = s.At // cadvisor refreshes only every 10 to 15 s
		}
		l := parts[p]
		if strings.Contains(s.Name, "bytes") {
			l.Bytes += s.Value
		} else {
			l.Ops += s.Value
		}
		parts[p] = l
	}
	counters := map[string]watch.Load{}
	for p, l := range parts {
		counters[p.pod] = watch.Load{Ops: max(l.Ops, counters[p.pod].Ops), Bytes: max(l.Bytes, counters[p.pod].Bytes)}
	}
	if len(counters) == 0 { // as just after a restart
		return false
	}
	if elapsed := at.Sub(m.at).Seconds(); m.counters != nil && elapsed > 0 {
		m.rates = map[string]watch.Load{}
		for name, now := range counters {
			// A new pod counts from nothing. The node has counted since it booted.
			if was, known := m.counters[name]; known || name != "" {
				m.rates[name] = watch.Load{Ops: max(0, now.Ops-was.Ops) / elapsed, Bytes: max(0, now.Bytes-was.Bytes) / elapsed}
			}
		}
	}
	m.at, m.counters = at, counters
	return m.rates != nil
}

func heaviest(pods map[string]watch.Load) map[string]watch.Load {
	if len(pods) == 0 {
		return nil
	}
	names, top := slices.Sorted(maps.Keys(pods)), map[string]watch.Load{}
	for _, of := range []func(watch.Load) float64{
		func(l watch.Load) float64 { return l.Ops }, func(l watch.Load) float64 { return l.Bytes },
		func(l watch.Load) float64 { return l.CPU }, func(l watch.Load) float64 { return l.Memory },
	} {
		name := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(of(pods[a]), of(pods[b])) })
		top[name] = pods[name]
	}
	return top
}

func load(cpu *stats.CPUStats, memory *stats.MemoryStats) (l watch.Load) {
	if cpu != nil {
		l.CPU = amount(cpu.UsageNanoCores) / 1e9
	}
	if memory != nil {
		l.Memory = amount(memory.WorkingSetBytes)
	}
	return l
}

func amount(n *uint64) float64 {
	if n == nil {
		return 0
	}
	return float64(*n)
}

func waiting(psi *stats.PSIStats) float64 {
	if psi == nil {
		return 0
	}
	return psi.Some.Avg10
}
