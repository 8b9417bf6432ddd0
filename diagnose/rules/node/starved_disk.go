package node

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// slowLatency is the time for one operation, in seconds, from which a disk's queue is long.
// A healthy one takes a few milliseconds.
const slowLatency = 0.02

// slowDisk tells a disk at its limit from a quick one that is used all the time.
func slowDisk(s *watch.Sample) bool {
	if s.Latency == 0 { // then the waiting, shared among the operations, is a lower bound
		return !s.HasDisk || s.IOWait/100 >= s.Ops*slowLatency/4
	}
	return s.Latency >= slowLatency && s.Queue >= 1
}

// diskStarved reports whether tasks have waited for a slow disk for most of the minute up to s.
func diskStarved(n *watch.NodeRecord, s *watch.Sample) bool {
	if reportsPressure := s.IOWait+s.Minute.IO+s.CPUWait > 0; reportsPressure || !s.HasDisk {
		return s.HasDisk && s.IOWait >= 50 && s.Minute.IO >= 50 && slowDisk(s)
	}
	// Kubelets before 1.34 report no pressure. Flushing a cache makes any disk slow for a moment, so it must be far worse,
	// and last.
	for _, before := range slices.Backward(n.Samples) {
		if before.Latency < 10*slowLatency || !slowDisk(before) {
			break
		}
		if s.At.Sub(before.At) >= time.Minute {
			return true
		}
	}
	return false
}

// surged tells a disk that became busy from one that always is, or that kept up.
func surged(n *watch.NodeRecord, s *watch.Sample, onset time.Time) bool {
	if !s.HasDisk || s.Ops < 100 && s.Bytes < 100<<20 || s.Latency > 0 && !slowDisk(s) {
		return false
	}
	above := func(calm watch.Load) bool {
		return s.Ops >= 100 && s.Ops > 4*calm.Ops || s.Bytes >= 100<<20 && s.Bytes > 4*calm.Bytes
	}
	if s.Usual.Ops > 0 && above(s.Usual) || slices.ContainsFunc(n.Samples, func(b *watch.Sample) bool {
		return b.HasDisk && b.At.Before(s.At) && above(b.Load)
	}) {
		return true
	}
	// We may have come too late for a calm sample. A newcomer making most of the load will do.
	name, share := facts.HeaviestPod(s, facts.DiskOperations)
	p := facts.PodLandedBefore(n, onset)
	return p != nil && p.Ref().String() == name && share >= 0.6
}

func describeDisk(v *facts.View, n *watch.NodeRecord, s *watch.Sample) *rule.Candidate {
	f, use := rule.Found(finding.Warning, finding.Likely, s.At, "").Figure("operationsPerSecond", s.Ops).
		Figure("bytesPerSecond", s.Bytes), facts.DiskOperations
	switch {
	case !s.HasDisk:
		f.Summary = fmt.Sprintf("its disk is saturated: tasks wait for it %.0f%% of the time", s.IOWait)
	case s.Bytes < s.Ops*(64<<10):
		f.Summary = fmt.Sprintf("its disk hit an IOPS limit: %.0f operations/s at only %s/s", s.Ops, words.Bytes(s.Bytes))
	default:
		f.Summary, use = fmt.Sprintf("its disk hit a throughput limit: %s/s", words.Bytes(s.Bytes)),
			func(l watch.Load) float64 { return l.Bytes }
	}
	if s.Latency > 0 {
		f.Saw(s.At, "a disk operation took %.0f ms on average", s.Latency*1000).Figure("latencyMilliseconds", s.Latency*1000)
	}
	return withLoad(v, adviseDisk(v, f, n), n, s, use)
}

func adviseDisk(v *facts.View, f *rule.Candidate, n *watch.NodeRecord) *rule.Candidate {
	f.Variety = "disk I/O"
	return f.Advise("No pod field limits IOPS. Define a block I/O class in containerd or CRI-O, "+
		"and name it in the pod's annotation "+
		"blockio.resources.beta.kubernetes.io/pod; or set io.max with an NRI plugin; or give the pod a volume of its own",
		"").
		Advise("On AWS gp2 a volume gets 3 IOPS per GiB once its burst credits are spent; gp3 gives a steady 3,000. "+
			"Watch the disk with",
			shell.On(v, n.Name, "iostat", "-x", "5"))
}
