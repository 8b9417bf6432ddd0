package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "node-starved", Object: watch.KindNode,
		Holds:    "heavy disk, memory or CPU load came just before a node's trouble; names the resource and the pod",
		Do:       "Move or limit the pod. No pod field limits IOPS: use a block I/O class of the runtime, or a volume of its own.",
		explains: slices.Concat(nodeSymptoms, []string{"status-stall", "node-pressure"}),
		run:      eachName(nodeStarved),
	})
}

func nodeStarved(v *view, n *watch.NodeRecord) *Finding {
	onset, troubled := v.onset(n)
	if !troubled && n.Log == nil {
		return nil
	}
	var f *Finding
	if troubled {
		f = cmp.Or(starvedBySamples(v, n, onset), starvedByEvents(v, n, onset))
	}
	if slow := v.fact(n, watch.SlowDisk); slow != nil && slow.Seconds >= 5 {
		if f == nil {
			f = found(Warning, Possible, slow.First, "its disk may be saturated: a routine scan took %s", seconds(slow.Seconds))
			adviseDisk(blameNewcomer(f, landed(n, onset), onset), n)
		}
		f.cites(slow)
	}
	if f == nil {
		return nil
	}
	if troubled {
		f.Severity = v.ifDown(n)
		f.saw(onset, "its trouble began")
	}
	return f.offer(v.cordon(n), v.drain(n))
}

func starvedBySamples(v *view, n *watch.NodeRecord, onset time.Time) *Finding {
	for i, s := range slices.Backward(n.Samples) {
		if s.At.After(onset.Add(v.Grace.Period)) || s.At.Before(onset.Add(-2*time.Minute)) {
			continue
		}
		f := found(Critical, Likely, s.At, "")
		var use func(watch.Load) float64
		switch cores := float64(n.Node.Allocatable.CPU) / 1000; {
		// Memory first: a node that is out of it thrashes its disk too.
		case s.MemoryWait >= 20 || s.MemoryFree > 0 && s.MemoryFree < 0.03*(s.Memory+s.MemoryFree):
			f.Summary, use = fmt.Sprintf("out of memory, with %s free", words.Bytes(s.MemoryFree)), func(l watch.Load) float64 { return l.Memory }
			f.advise("Give the pod a memory limit, and reserve memory for the kubelet (kubeReserved, evictionHard)", "")
		case s.IOWait >= 30 || surged(n, i, onset):
			use = describeDisk(f, s)
			adviseDisk(f, n)
		case s.CPUWait >= 70 || cores > 0 && s.CPU >= 0.98*cores && s.CPUWait == 0:
			f.Summary, use = fmt.Sprintf("out of CPU, using %.1f of %.0f cores", s.CPU, cores), func(l watch.Load) float64 { return l.CPU }
			f.Confidence = Possible // a busy CPU seldom stops a kubelet
			f.advise("Reserve CPU for the kubelet (kubeReserved), and give the pod a limit", "")
		default:
			continue
		}
		f.saw(s.At, "%.0f disk operations/s, %s/s, %.1f cores, %s of memory free", s.Ops, words.Bytes(s.Bytes), s.CPU, words.Bytes(s.MemoryFree))
		if s.IOWait+s.MemoryWait+s.CPUWait > 0 {
			f.saw(s.At, "tasks waited %.0f%% of the time for disk, %.0f%% for memory, %.0f%% for CPU", s.IOWait, s.MemoryWait, s.CPUWait)
		}
		if name, share := heaviest(s, use); share >= 0.3 {
			f.Summary += fmt.Sprintf("; pod %s takes %.0f%%", name, min(1, share)*100)
			if i := slices.IndexFunc(n.Pods, func(p *watch.Pod) bool { return p.Ref().String() == name }); i >= 0 {
				p := n.Pods[i]
				f.saw(p.Created, "pod %s landed", name)
				f.Advice = slices.Insert(f.Advice, 0, Advice{"To relieve the node now, stop that pod. It ends only once the kubelet answers", v.Server.Command("delete", "pod", p.Name, "-n", p.Namespace)})
			}
		}
		return f
	}
	return nil
}

// surged tells a disk that became busy from one that always is.
func surged(n *watch.NodeRecord, i int, onset time.Time) bool {
	s := n.Samples[i]
	if !s.HasDisk || s.Ops < 100 && s.Bytes < 100<<20 {
		return false
	}
	for _, before := range n.Samples[:i] {
		if before.HasDisk && (s.Ops >= 100 && s.Ops > 4*before.Ops || s.Bytes >= 100<<20 && s.Bytes > 4*before.Bytes) {
			return true
		}
	}
	// We may have come too late for a calm sample. A newcomer making most of the load will do.
	name, share := heaviest(s, func(l watch.Load) float64 { return l.Ops })
	p := landed(n, onset)
	return p != nil && p.Ref().String() == name && share >= 0.6
}

func describeDisk(f *Finding, s *watch.Sample) func(watch.Load) float64 {
	f.figure("operationsPerSecond", s.Ops).figure("bytesPerSecond", s.Bytes)
	switch {
	case !s.HasDisk:
		f.Summary = fmt.Sprintf("its disk is saturated: tasks wait for it %.0f%% of the time", s.IOWait)
	case s.Bytes < s.Ops*(64<<10):
		f.Summary = fmt.Sprintf("its disk hit an IOPS limit: %.0f operations/s at only %s/s", s.Ops, words.Bytes(s.Bytes))
	default:
		f.Summary = fmt.Sprintf("its disk hit a throughput limit: %s/s", words.Bytes(s.Bytes))
		return func(l watch.Load) float64 { return l.Bytes }
	}
	return func(l watch.Load) float64 { return l.Ops }
}

func adviseDisk(f *Finding, n *watch.NodeRecord) {
	f.advise("No pod field limits IOPS. Define a block I/O class in containerd or CRI-O, and name it in the pod's annotation "+
		"blockio.resources.beta.kubernetes.io/pod; or set io.max with an NRI plugin; or give the pod a volume of its own", "").
		advise("On AWS gp2 a volume gets 3 IOPS per GiB once its burst credits are spent; gp3 gives a steady 3,000. Watch the disk with", ssh(n.Name, "iostat", "-x", "5"))
}

func heaviest(s *watch.Sample, use func(watch.Load) float64) (name string, share float64) {
	for _, pod := range slices.Sorted(maps.Keys(s.Pods)) {
		if part := use(s.Pods[pod]) / use(s.Load); use(s.Load) > 0 && part > share {
			name, share = pod, part
		}
	}
	return name, share
}

func starvedByEvents(v *view, n *watch.NodeRecord, onset time.Time) *Finding {
	for _, e := range slices.Backward(n.Events) {
		if e.Last.Before(onset.Add(-joinPatience)) || e.First.After(onset.Add(v.Grace.Period)) {
			continue
		}
		f, pod := found(Critical, Possible, e.First, "").saw(e.Last, "%s: %s", e.Reason, e.Message), landed(n, onset)
		switch {
		case e.Reason == "SystemOOM", e.Reason == "NodeHasInsufficientMemory", e.Reason == "EvictionThresholdMet" && strings.Contains(e.Message, "memory"):
			f.Summary = "it ran out of memory (" + e.Reason + ")"
			unlimited := slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool { return p.MemoryLimited })
			pod = landed(&watch.NodeRecord{Pods: unlimited}, onset)
			if pod != nil {
				f.saw(pod.Created, "pod %s has no memory limit", pod.Ref())
			}
			f.advise("Give every pod a memory limit, and reserve memory for the kubelet (kubeReserved, evictionHard)", "")
		case e.Reason == "TaskHung":
			f.Summary = "its disk may be saturated: tasks hung waiting"
			adviseDisk(f, n)
		default:
			continue
		}
		return blameNewcomer(f, pod, onset)
	}
	return nil
}

func blameNewcomer(f *Finding, p *watch.Pod, onset time.Time) *Finding {
	if p == nil {
		return f
	}
	f.Summary += fmt.Sprintf("; pod %s landed %s before", p.Ref(), words.Duration(onset.Sub(p.Created)))
	return f.saw(p.Created, "pod %s landed", p.Ref())
}
