// Package kubelet turns what a kubelet says of itself, its statistics and its metrics, into samples.
package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"kubevitals/watch"
)

// A Meter turns one node's successive statistics into samples.
type Meter struct {
	disks map[string]diskMeter // by "namespace/pod", or wholeNode
}

// Sample reads stats/summary and, if not nil, metrics/cadvisor.
func (m *Meter) Sample(node string, at time.Time, summary, cadvisor io.Reader) (*watch.Sample, error) {
	var sum stats.Summary
	if err := json.NewDecoder(summary).Decode(&sum); err != nil {
		return nil, fmt.Errorf("unreadable stats/summary: %w", err)
	}
	s := nodeSample(&sum.Node)
	s.Node = node
	s.At = at
	pods := map[string]watch.Load{}
	for i := range sum.Pods {
		p := &sum.Pods[i]
		l := podLoad(p)
		pods[p.PodRef.Namespace+"/"+p.PodRef.Name] = l
		s.Stored += l.Stored
		s.Inodes += l.Inodes
	}
	if cadvisor != nil {
		if hasCounters := m.readDisks(cadvisor, at); hasCounters {
			m.addDisks(s, pods)
		}
	}
	for _, l := range pods {
		s.AllPods.CPU += l.CPU
		s.AllPods.Memory += l.Memory
		s.AllPods.Ops += l.Ops
		s.AllPods.Bytes += l.Bytes
	}
	s.Pods = heaviest(pods)
	return s, nil
}

// nodeSample copies the node's own figures. The waits come from Linux's pressure stall information (PSI): the
// percentage of time in which some tasks, or all (Full), waited for a resource, over the last 10 s (Avg10) or minute
// (Avg60).
func nodeSample(n *stats.NodeStats) *watch.Sample {
	s := &watch.Sample{Load: load(n.CPU, n.Memory), Root: filesystem(n.Fs)}
	if n.CPU != nil {
		s.CPUWait = pressure(n.CPU.PSI).Some.Avg10
	}
	if n.Memory != nil {
		some := pressure(n.Memory.PSI).Some
		s.MemoryWait = some.Avg10
		s.Minute.Memory = some.Avg60
		s.MemoryFree = amount(n.Memory.AvailableBytes)
		if !n.StartTime.IsZero() {
			s.Uptime = max(0, n.Memory.Time.Sub(n.StartTime.Time).Seconds())
		}
	}
	if n.IO != nil {
		some := pressure(n.IO.PSI).Some
		s.IOWait = some.Avg10
		s.Minute.IO = some.Avg60
	}
	if n.Runtime != nil && n.Runtime.ImageFs != nil {
		s.Images = filesystem(n.Runtime.ImageFs)
		s.Images.ImageBytes = amount(n.Runtime.ImageFs.UsedBytes)
	}
	if limit := n.Rlimit; limit != nil && limit.MaxPID != nil && limit.NumOfRunningProcesses != nil {
		s.PIDs = float64(*limit.NumOfRunningProcesses)
		s.MaxPIDs = float64(*limit.MaxPID)
	}
	for _, c := range n.SystemContainers {
		if c.Name == stats.SystemContainerKubelet && c.CPU != nil {
			s.Minute.KubeletCPU = pressure(c.CPU.PSI).Full.Avg60
		}
	}
	return s
}

// podLoad returns a pod's use of CPU and memory, and the bytes (Stored) and inodes that it holds on the node's disk.
func podLoad(p *stats.PodStats) watch.Load {
	l := load(p.CPU, p.Memory)
	if p.CPU == nil { // older kubelets report only containers
		for _, c := range p.Containers {
			part := load(c.CPU, c.Memory)
			l.CPU += part.CPU
			l.Memory += part.Memory
		}
	}
	if held := p.EphemeralStorage; held != nil {
		l.Stored = amount(held.UsedBytes)
		l.Inodes = amount(held.InodesUsed)
	}
	return l
}

// heaviest keeps only the pods that are the greatest user of some resource, and drops the rest.
func heaviest(pods map[string]watch.Load) map[string]watch.Load {
	if len(pods) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(pods))
	top := map[string]watch.Load{}
	for _, use := range []func(watch.Load) float64{
		func(l watch.Load) float64 { return l.Ops },
		func(l watch.Load) float64 { return l.Bytes },
		func(l watch.Load) float64 { return l.CPU },
		func(l watch.Load) float64 { return l.Memory },
		func(l watch.Load) float64 { return l.Stored },
		func(l watch.Load) float64 { return l.Inodes },
	} {
		name := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(use(pods[a]), use(pods[b])) })
		if use(pods[name]) > 0 {
			top[name] = pods[name]
		}
	}
	return top
}

// load returns the CPU in cores, to three decimals, and the working set in bytes.
func load(cpu *stats.CPUStats, memory *stats.MemoryStats) (l watch.Load) {
	if cpu != nil {
		l.CPU = math.Round(amount(cpu.UsageNanoCores)/1e6) / 1e3 // further digits would only swell recordings
	}
	if memory != nil {
		l.Memory = amount(memory.WorkingSetBytes)
	}
	return l
}

func filesystem(fs *stats.FsStats) watch.Filesystem {
	if fs == nil {
		return watch.Filesystem{}
	}
	return watch.Filesystem{
		Bytes: amount(fs.CapacityBytes), BytesFree: amount(fs.AvailableBytes), Inodes: amount(fs.Inodes),
		InodesFree: amount(fs.InodesFree),
	}
}

// amount returns a figure that the kubelet may have left out, or 0.
func amount(n *uint64) float64 {
	if n == nil {
		return 0
	}
	return float64(*n)
}

func pressure(psi *stats.PSIStats) stats.PSIStats {
	if psi == nil {
		return stats.PSIStats{}
	}
	return *psi
}

// Use reads from stats/summary the CPU and memory that the node and each of its pods use.
func Use(summary io.Reader) (watch.Use, error) {
	var sum stats.Summary
	if err := json.NewDecoder(summary).Decode(&sum); err != nil {
		return watch.Use{}, fmt.Errorf("unreadable stats/summary: %w", err)
	}
	use := watch.Use{
		Source: "its kubelet", Node: load(sum.Node.CPU, sum.Node.Memory).Resources(), Pods: map[watch.Ref]watch.Resources{},
	}
	for i := range sum.Pods {
		p := &sum.Pods[i]
		use.Pods[watch.Ref{Kind: watch.KindPod, Namespace: p.PodRef.Namespace, Name: p.PodRef.Name}] = podLoad(p).Resources()
	}
	return use, nil
}
