package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// This file is the memory's part of the rule node-starved. memoryStarved tests the present, and outOfMemory a sample
// from the start of an outage. memoryFalling and thrashed serve when no sample caught the moment itself. In a sample,
// MemoryWait and Minute.Memory are the percentages of the last 10 s and of the last minute in which some task waited
// for memory. MemoryLow(0.1) means that less than a tenth of the node's memory is available.

// starvedMemoryWait is the percentage of the time that tasks wait for memory on a starved node.
// A real node showed 29 after thrashing for a minute.
const starvedMemoryWait = 20

// memoryStarved reports whether tasks have waited for memory over the last minute, and still do.
func memoryStarved(s *watch.Sample) bool {
	return s.Minute.Memory >= starvedMemoryWait && s.MemoryWait >= starvedMemoryWait && s.MemoryLow(0.1)
}

// outOfMemory judges one sample. A container that thrashes at its own limit makes tasks wait
// while the node has plenty, so waits count only if little is free.
func outOfMemory(s *watch.Sample) bool {
	const gibibyte = 1 << 30
	if s.MemoryLow(0.03) && s.MemoryFree < gibibyte { // On a large machine, 3% is still plenty.
		return true
	}
	// MemoryLow is false when MemoryFree is 0, so that case is tested by itself.
	return s.MemoryWait >= starvedMemoryWait && (s.MemoryLow(0.2) || s.MemoryFree == 0)
}

func describeMemory(v *facts.View, n *watch.NodeRecord, s *watch.Sample) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Likely, s.At, "out of memory, with %s free", words.Bytes(s.MemoryFree))
	setMemoryKeyAndAdvice(f)
	citeLoad(v, f, n, s, facts.MemoryUse)
	return f
}

// setMemoryKeyAndAdvice adds what every finding of a lack of memory has, whatever its evidence.
func setMemoryKeyAndAdvice(f *rule.Candidate) {
	f.Key = finding.Key{Fault: finding.OutOfMemory}
	f.GroupText = "memory"
	f.Causes = effect.MemoryPressure
	f.Advise("Give the pod a memory limit, and reserve memory for the kubelet (kubeReserved, evictionHard)", "")
}

// memoryFalling catches a node whose last sample still looks fine: at that pace, none was left when it went silent.
func memoryFalling(v *facts.View, n *watch.NodeRecord, samples []*watch.Sample, onset time.Time) *rule.Candidate {
	const (
		minSpanSeconds = 5
		// The figures are up to 15 s older than the sample, and the kubelet stops up to 10 s after its last heartbeat.
		unseenSeconds      = 25
		maxForecastSeconds = 60
	)
	if len(samples) == 0 {
		return nil
	}
	last := samples[len(samples)-1]
	// Uptime, in seconds, tells when a sample's figures were measured.
	before := lastSample(samples, func(s *watch.Sample) bool { return last.Uptime-s.Uptime >= minSpanSeconds })
	if before == nil {
		return nil
	}
	bytesPerSecond := (before.MemoryFree - last.MemoryFree) / (last.Uptime - before.Uptime)
	secondsToOnset := max(0, onset.Sub(last.At).Seconds()) + unseenSeconds
	usedByOnset := bytesPerSecond * min(secondsToOnset, maxForecastSeconds)
	mostlyFree := !last.MemoryLow(0.7)
	if mostlyFree || usedByOnset < last.MemoryFree {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, last.At,
		"it was running out of memory: %s free, and %s less each second",
		words.Bytes(last.MemoryFree), words.Bytes(bytesPerSecond))
	setMemoryKeyAndAdvice(f)
	f.AddEvidence(before.At, "%s of memory was free", words.Bytes(before.MemoryFree))
	citeLoad(v, f, n, last, facts.MemoryUse)
	return f
}

// thrashed catches a node that filled up between two samples, and got its memory back with no kill by the kernel.
// The first sample after its silence still shows what it was waiting for.
func thrashed(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	markedUnknown := onset.Add(v.Grace.Period)
	i := slices.IndexFunc(n.Samples, func(s *watch.Sample) bool {
		return s.At.After(markedUnknown) && s.Minute.Memory >= starvedMemoryWait
	})
	// If tasks waited even half as much before the onset, the cause is a container's own limit, and not the node.
	waitedBefore := slices.ContainsFunc(n.Samples, func(s *watch.Sample) bool {
		return s.At.Before(onset) && s.Minute.Memory >= starvedMemoryWait/2
	})
	if i < 0 || waitedBefore || !duringOutage(v, n, n.Samples[i].At, onset) || loadRuledOut(v, n, onset) {
		return nil
	}
	s := n.Samples[i]
	f := rule.Found(finding.Warning, finding.Likely, onset,
		"it ran out of memory: tasks waited for it %.0f%% of the time", s.Minute.Memory)
	if hasSampleFromBefore := n.Samples[0].At.Before(onset); !hasSampleFromBefore {
		f.Confidence = finding.Possible
	}
	f.AddEvidence(s.At, "when its kubelet answered again, that was the average of the last minute")
	setMemoryKeyAndAdvice(f)
	blameUnlimitedPod(f, n, onset)
	return f
}

// blameUnlimitedPod names a pod with no memory limit that landed just before that time, if there is one.
func blameUnlimitedPod(f *rule.Candidate, n *watch.NodeRecord, at time.Time) {
	unlimited := facts.Filter(n.Pods, func(p *watch.Pod) bool { return !p.MemoryLimited })
	if pod := facts.PodLandedBefore(unlimited, at); pod != nil {
		f.AddEvidence(pod.Created, "pod %s has no memory limit", pod.Ref())
		blameNewPod(f, unlimited, at)
	}
}
