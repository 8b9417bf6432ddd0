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
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// This file is the disk's part of the rule node-starved. It has three tests of a sample of a node's load. diskStarved
// is the strict one, and is enough for a finding. waitsForDisk and diskSurged are weaker, and are asked only about the
// start of an outage. The functions after them word the finding. In a sample, IOWait is the percentage of the last 10 s
// in which some task waited for the disk, and Minute.IO is that of the last minute. Ops and Bytes are per second, and
// are known only if HasDiskRates is set. Latency is 0 if the node does not report it.

const (
	// slowLatency is the time for one operation, in seconds, from which a disk's queue is long.
	// A healthy disk takes a few milliseconds.
	slowLatency = 0.02
	// starvedDiskWait is the percentage of the time that tasks wait for a starved disk.
	starvedDiskWait = 50
	// A disk is busy from so many operations, or bytes, in a second.
	busyOps   = 100
	busyBytes = 100 << 20
	// In a single sample, tasks must wait for the disk for this percentage of the time.
	// Without the disk's rates it takes more, since a moment of waiting may be any image pull.
	sampleDiskWait        = 30
	sampleDiskWaitNoRates = 80
	// newPodShare is the share of the disk's operations from which a new pod is taken to have caused a surge.
	newPodShare = 0.6
	// surgeFactor is how many times its calm load a disk must carry in a surge.
	surgeFactor = 4
	// verySlowLatency takes the place of slowLatency where the kubelet does not report how much tasks wait.
	verySlowLatency = 10 * slowLatency
)

// diskIsSlow reports whether each operation takes long, which tells a disk at its limit from a quick one that is
// merely in use all the time. It says nothing of how much tasks wait, which its callers ask.
func diskIsSlow(s *watch.Sample) bool {
	if s.Latency > 0 {
		return s.Latency >= slowLatency && s.Queue >= 1 // On average, at least one operation is under way.
	}
	// Without rates, nothing shows the disk to be quick.
	if !s.HasDiskRates {
		return true
	}
	// The latency is not reported, so it is estimated: the time that tasks waited in each second, divided by the
	// operations in that second. That is only a lower bound, so a quarter of slowLatency is enough.
	secondsWaited := s.IOWait / 100
	return secondsWaited >= s.Ops*slowLatency/4
}

// diskStarved reports whether tasks have waited for a slow disk for most of the minute up to the sample.
func diskStarved(n *watch.NodeRecord, s *watch.Sample) bool {
	if !s.HasDiskRates {
		return false
	}
	if s.ReportsWaits() {
		return s.IOWait >= starvedDiskWait && s.Minute.IO >= starvedDiskWait && diskIsSlow(s)
	}
	// Kubelets before 1.34 report no waits. Flushing a cache makes any disk slow for a moment,
	// so the latency must be far worse, and last.
	for _, before := range slices.Backward(n.Samples) {
		if before.Latency < verySlowLatency || !diskIsSlow(before) {
			break
		}
		if s.At.Sub(before.At) >= time.Minute {
			return true
		}
	}
	return false
}

// waitsForDisk reports whether tasks wait for a slow disk in this one sample, however briefly.
func waitsForDisk(s *watch.Sample) bool {
	if !s.HasDiskRates && s.IOWait < sampleDiskWaitNoRates {
		return false
	}
	return s.IOWait >= sampleDiskWait && diskIsSlow(s)
}

// diskSurged reports whether the disk became busy before the outage. It is false for a disk that is always busy, and
// for one that kept up with the load.
func diskSurged(n *watch.NodeRecord, s *watch.Sample, onset time.Time) bool {
	busy := s.Ops >= busyOps || s.Bytes >= busyBytes
	keptUp := s.Latency > 0 && !diskIsSlow(s)
	if !s.HasDiskRates || !busy || keptUp {
		return false
	}
	// The calm load to compare with is the mean since the machine booted, or else any earlier sample.
	if s.Usual.Ops > 0 && isFarAbove(s, s.Usual) {
		return true
	}
	for _, before := range n.Samples {
		if before.HasDiskRates && before.At.Before(s.At) && isFarAbove(s, before.Load) {
			return true
		}
	}
	// We may have come too late for a calm sample. A new pod that makes most of the load will do.
	heaviest, share := facts.HeaviestPod(s, facts.DiskOperations)
	newPod := facts.PodLandedOn(n, onset)
	return newPod != nil && newPod.Ref().String() == heaviest && share >= newPodShare
}

// isFarAbove reports whether the sample's disk is busy, at over surgeFactor times the calm load.
func isFarAbove(s *watch.Sample, calm watch.Load) bool {
	inOps := s.Ops >= busyOps && s.Ops > surgeFactor*calm.Ops
	inBytes := s.Bytes >= busyBytes && s.Bytes > surgeFactor*calm.Bytes
	return inOps || inBytes
}

// describeDisk starts the finding for a saturated disk. Many small operations point to a limit on IOPS, and large ones
// to a limit on throughput.
func describeDisk(v *facts.View, n *watch.NodeRecord, s *watch.Sample) *rule.Candidate {
	const largeOperation = 64 << 10 // bytes
	f := rule.Found(finding.Warning, finding.Likely, s.At, "")
	f.AddFigure("operationsPerSecond", s.Ops)
	f.AddFigure("bytesPerSecond", s.Bytes)
	use := facts.DiskOperations // citeLoad names the pod that has the most of this.
	switch {
	case !s.HasDiskRates:
		f.Summary = fmt.Sprintf("its disk is saturated: tasks wait for it %.0f%% of the time", s.IOWait)
	case s.Bytes < s.Ops*largeOperation:
		f.Summary = fmt.Sprintf("its disk hit an IOPS limit: %.0f operations/s at only %s/s", s.Ops, words.Bytes(s.Bytes))
	default:
		f.Summary = fmt.Sprintf("its disk hit a throughput limit: %s/s", words.Bytes(s.Bytes))
		use = func(l watch.Load) float64 { return l.Bytes }
	}
	if s.Latency > 0 {
		f.AddEvidence(s.At, "a disk operation took %.0f ms on average", s.Latency*1000)
		f.AddFigure("latencyMilliseconds", s.Latency*1000)
	}
	setDiskKeyAndAdvice(v, f, n)
	citeLoad(v, f, n, s, use)
	return f
}

// describeDiskStretch is describeDisk for the whole stretch of waiting that led up to the sample. It tells of the worst
// of it, since the last sample of a stretch that is over has a part of the recovery in it.
func describeDiskStretch(v *facts.View, n *watch.NodeRecord, last *watch.Sample) *rule.Candidate {
	worst, first := last, last
	for _, s := range slices.Backward(n.Samples[:slices.Index(n.Samples, last)]) {
		if !waitsForDisk(s) {
			break
		}
		first = s
		if s.IOWait > worst.IOWait {
			worst = s
		}
	}
	f := describeDisk(v, n, worst)
	f.Since = first.At
	return f
}

// describeSlowScan is for a node whose only sign of a slow disk is in its log.
func describeSlowScan(v *facts.View, n *watch.NodeRecord, scan *watch.Fact, onset time.Time) *rule.Candidate {
	took := words.Seconds(scan.Seconds)
	f := rule.Found(finding.Warning, finding.Possible, scan.First,
		"its disk may be saturated: a routine scan took %s", took)
	f.PastSummary = "a routine scan of its disk took " + took
	f.Shows = effect.Errors
	blameNewPod(f, facts.PodsEverOn(n), onset)
	setDiskKeyAndAdvice(v, f, n)
	return f
}

// rememberedSlowDisk is for a node that stayed Ready, at a time of the past of which only its log tells. Where there
// are samples, those decide.
func rememberedSlowDisk(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !v.Server.Remembered || n.Log == nil || len(n.Samples) > 0 {
		return nil
	}
	for _, scans := range facts.SlowDiskSpells(n.Log) {
		if (watch.Span{From: scans.First, To: scans.Last}).Contains(v.Now) {
			f := describeSlowScan(v, n, scans, scans.First)
			f.CiteFact(scans)
			f.AddEvidence(scans.Last, "its kubelet logged the last of %d slow scans", scans.Count)
			return f
		}
	}
	return nil
}

// setDiskKeyAndAdvice adds what every finding of a starved disk has, whatever its evidence.
func setDiskKeyAndAdvice(v *facts.View, f *rule.Candidate, n *watch.NodeRecord) {
	f.Key = finding.Key{Fault: finding.DiskSaturated}
	f.GroupText = "disk I/O"
	f.Advise("No pod field limits IOPS. Define a block I/O class in containerd or CRI-O, "+
		"and name it in the pod's annotation blockio.resources.beta.kubernetes.io/pod; "+
		"or set io.max with an NRI plugin; or give the pod a volume of its own", "")
	f.Advise("On AWS gp2 a volume gets 3 IOPS per GiB once its burst credits are spent; gp3 gives a steady 3,000. "+
		"Watch the disk with", shell.On(v, n.Name, "iostat", "-x", "5"))
}
