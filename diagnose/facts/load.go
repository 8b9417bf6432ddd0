package facts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file reads a node's samples.

// DescribeSample puts a sample in words.
func DescribeSample(s *watch.Sample) string {
	text := fmt.Sprintf("%.1f cores, %s of memory free", s.CPU, words.Bytes(s.MemoryFree))
	if s.HasDisk {
		text += fmt.Sprintf(", %.0f disk operations/s, %s/s", s.Ops, words.Bytes(s.Bytes))
	}
	if s.IOWait+s.MemoryWait+s.CPUWait > 0 {
		text += fmt.Sprintf("; tasks waited %.0f%% of the time for disk, %.0f%% for memory, %.0f%% for CPU", s.IOWait,
			s.MemoryWait, s.CPUWait)
	}
	return text
}

// HeaviestPod names the pod with the greatest share of that use.
func HeaviestPod(s *watch.Sample, use func(watch.Load) float64) (name string, share float64) {
	for _, pod := range slices.Sorted(maps.Keys(s.Pods)) {
		if part := use(s.Pods[pod]) / use(s.Load); use(s.Load) > 0 && part > share {
			name, share = pod, part
		}
	}
	return name, share
}

// CulpritPod names the pod that has a large share of that use, if any. A kubelet refreshes each pod's counters
// in its own time, so one sample may miss it. Then one of the minute before will do, if its load was much the same.
func CulpritPod(n *watch.NodeRecord, s *watch.Sample, use func(watch.Load) float64) (name string, share float64) {
	const large = 0.3
	if name, share = HeaviestPod(s, use); share >= large {
		return name, share
	}
	for _, before := range slices.Backward(n.Samples) {
		name, share = HeaviestPod(before, use)
		if age := s.At.Sub(before.At); age > 0 && age <= time.Minute && use(before.Load) >= use(s.Load)/2 &&
			share >= large && RunningPod(n, name) != nil {
			return name, share
		}
	}
	return "", 0
}

// RunningPod returns the node's pod of that "namespace/name", unless it has ended.
func RunningPod(n *watch.NodeRecord, name string) *watch.Pod {
	if i := slices.IndexFunc(n.Pods, func(p *watch.Pod) bool { return p.Ref().String() == name && !p.Ended() }); i >= 0 {
		return n.Pods[i]
	}
	return nil
}

// PodLandedBefore returns the last pod, daemons aside, to arrive in the minutes before onset.
func PodLandedBefore(n *watch.NodeRecord, onset time.Time) (last *watch.Pod) {
	for _, p := range n.Pods {
		lead := onset.Sub(p.Created)
		if p.OwnerKind != watch.KindDaemonSet && lead > -5*time.Second && lead < JoinPatience &&
			(last == nil || p.Created.After(last.Created)) {
			last = p
		}
	}
	return last
}

// DiskOperations is a use for Heaviest.
func DiskOperations(l watch.Load) float64 { return l.Ops }

// MemoryUse is a use for Heaviest.
func MemoryUse(l watch.Load) float64 { return l.Memory }

// MemoryHog names the pod that held most of the node's whole memory in a sample just before then.
func MemoryHog(n *watch.NodeRecord, at time.Time) (pod string, used float64) {
	for _, s := range n.Samples {
		name, _ := HeaviestPod(s, MemoryUse)
		if held := s.Pods[name].Memory; !s.At.After(at) && at.Sub(s.At) < JoinPatience &&
			held > max(used, (s.Memory+s.MemoryFree)/2) {
			pod, used = name, held
		}
	}
	return pod, used
}
