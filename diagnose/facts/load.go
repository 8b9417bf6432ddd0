package facts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file answers "which pod is behind this load?" A sample holds a node's whole use of disk, CPU and memory, and in
// Pods that of its heaviest pods. A pod "lands" on a node when it is created.

// DescribeSample puts a sample of a node's load in words.
func DescribeSample(s *watch.Sample) string {
	text := fmt.Sprintf("%.1f cores, %s of memory free", s.CPU, words.Bytes(s.MemoryFree))
	if s.HasDiskRates {
		text += fmt.Sprintf(", %.0f disk operations/s, %s/s", s.Ops, words.Bytes(s.Bytes))
	}
	if s.IOWait+s.MemoryWait+s.CPUWait > 0 {
		text += fmt.Sprintf("; tasks waited %.0f%% of the time for disk, %.0f%% for memory, %.0f%% for CPU",
			s.IOWait, s.MemoryWait, s.CPUWait)
	}
	if s.Witness != "" {
		text += " (from " + string(s.Witness) + ")"
	}
	return text
}

// A Use picks the use of one resource from a load.
type Use func(watch.Load) float64

// DiskOperations is a Use.
func DiskOperations(l watch.Load) float64 { return l.Ops }

// MemoryUse is a Use.
func MemoryUse(l watch.Load) float64 { return l.Memory }

// HeaviestPod names the pod with the greatest share of that use, as "namespace/name".
func HeaviestPod(s *watch.Sample, use Use) (name string, share float64) {
	total := use(s.Load)
	if total <= 0 {
		return "", 0
	}
	for _, pod := range slices.Sorted(maps.Keys(s.Pods)) {
		if part := use(s.Pods[pod]) / total; part > share {
			name = pod
			share = part
		}
	}
	return name, share
}

// CulpritPod names the pod that has a large share of that use, if any has. A kubelet refreshes each pod's counters
// in its own time, so one sample may miss the pod. A sample from the minute before then serves, if its load was at
// least half as high.
func CulpritPod(n *watch.NodeRecord, s *watch.Sample, use Use) (name string, share float64) {
	const largeShare = 0.3
	name, share = HeaviestPod(s, use)
	if share >= largeShare {
		return name, share
	}
	for _, before := range slices.Backward(n.Samples) {
		age := s.At.Sub(before.At)
		if age <= 0 || age > time.Minute || use(before.Load) < use(s.Load)/2 {
			continue
		}
		name, share = HeaviestPod(before, use)
		if share >= largeShare && RunningPod(n, name) != nil {
			return name, share
		}
	}
	return "", 0
}

// RunningPod returns the node's pod of that "namespace/name". It is nil if there is none, or it has ended.
func RunningPod(n *watch.NodeRecord, name string) *watch.Pod {
	for _, p := range n.Pods {
		if p.Ref().String() == name && !p.Ended() {
			return p
		}
	}
	return nil
}

// PodsLandedBefore lists the pods, daemons aside, that were made in the minutes before onset, the last first.
func PodsLandedBefore(pods []*watch.Pod, onset time.Time) []*watch.Pod {
	const clockError = 5 * time.Second
	landed := Filter(pods, func(p *watch.Pod) bool {
		lead := onset.Sub(p.Created)
		return p.OwnerKind != watch.KindDaemonSet && lead > -clockError && lead < NearOnset
	})
	slices.SortStableFunc(landed, func(a, b *watch.Pod) int { return b.Created.Compare(a.Created) })
	return landed
}

// PodLandedBefore returns the last of those, or nil.
func PodLandedBefore(pods []*watch.Pod, onset time.Time) *watch.Pod {
	if landed := PodsLandedBefore(pods, onset); len(landed) > 0 {
		return landed[0]
	}
	return nil
}

// PodLandedOn is PodLandedBefore for the pods that a node has now.
func PodLandedOn(n *watch.NodeRecord, onset time.Time) *watch.Pod {
	if onset.Sub(n.NewestPodCreated) >= NearOnset { // This spares most nodes a walk through their pods.
		return nil
	}
	return PodLandedBefore(n.Pods, onset)
}

// MemoryHog names the pod that held over half of the node's memory in a sample just before that time, if any did.
func MemoryHog(n *watch.NodeRecord, at time.Time) (pod string, bytes float64) {
	for _, s := range n.Samples {
		if s.At.After(at) || at.Sub(s.At) >= NearOnset {
			continue
		}
		name, _ := HeaviestPod(s, MemoryUse)
		half := (s.Memory + s.MemoryFree) / 2
		if held := s.Pods[name].Memory; held > max(bytes, half) {
			pod = name
			bytes = held
		}
	}
	return pod, bytes
}
