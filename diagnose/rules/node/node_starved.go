package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-starved", Object: watch.KindNode,
		Holds: fmt.Sprintf("for a minute, tasks have waited %d%% of the time for a slow disk or %d%% for memory, or the "+
			"kubelet %d%% for a CPU; or the kernel has killed for lack of memory; or such load came just before a node's "+
			"trouble; names the resource and the pod", starvedDiskWait, starvedMemoryWait, starvedKubeletWait),
		Do: "Move or limit the pod. No pod field limits IOPS: use a block I/O class of the runtime, " +
			"or a volume of its own.",
		Causes: effect.Outage | effect.KubeletFrozen | effect.MachineUnreachable | effect.CallsFail | effect.Stall |
			effect.TasksHang | effect.RuntimeFails,
		Shows:       effect.Starved,
		Traits:      rule.Revises,
		ConfirmedIf: "the node comes back once that load is gone, and no sooner",
		Many:        "%d nodes are starved",
		Judge:       rule.EachName(nodeStarved),
	})
}

// nodeStarved finds the resource that the node lacks, and decides whether that lack explains its outage, if it has had
// one. The tests and the wording for each resource are in the starved_*.go files.
func nodeStarved(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	onset, troubled := facts.OutageOnset(v, n)
	if troubled && wasOnlyStarting(v, n) {
		troubled = false
	}
	hasEvidence := len(n.Samples) > 0 || len(n.Events) > 0 || len(n.OOMKills) > 0 || n.Log != nil
	if !troubled && !hasEvidence {
		return nil
	}
	// The evidence is tried from the strongest: starvation at the start of an outage, a slow disk scan in the log,
	// starvation now, and last a kill for lack of memory.
	kill := killedForMemory(v, n)
	var f *rule.Candidate
	if troubled {
		f = starvedInOutage(v, n, onset, kill)
	}
	// A slow scan is a routine job of the kubelet, such as measuring a container's disk use, that it logs as slow.
	if slowScan := facts.LogFact(v, n, watch.SlowDisk); slowScan != nil && slowScan.Seconds >= facts.SlowScanSeconds {
		// The scan supports any finding. It is one by itself only if nothing else explains it, and a lack of memory
		// slows the disk too.
		scanIsOnlyEvidence := f == nil && kill == nil
		if scanIsOnlyEvidence && !loadRuledOut(v, n, onset) && !willBeMeasured(v, n) {
			f = describeSlowScan(v, n, slowScan, onset)
		}
		if f != nil {
			f.CiteFact(slowScan)
		}
	}
	// So far f is set only by evidence from an outage or from the log. An Incidental finding is not taken for the cause
	// of others, and one that Lingers stays for a while after the node is well.
	probe := v.ProbeOfSilence(n)
	switch {
	case f == nil:
		f = cmp.Or(starvedNow(v, n), kill, rememberedSlowDisk(v, n))
		if f == nil {
			return nil
		}
		f.Lingers = f == kill
		f.Incidental = facts.IsDown(v, n) // What came neither before nor during an outage does not explain it.
	case probe != nil && probe.Outcome == watch.PortClosed:
		f.Incidental = true // Starvation slows a kubelet, and does not close its port.
	case troubled:
		f.Severity = facts.OutageSeverity(v, n)
		f.Lingers = facts.IsDown(v, n) || starvedNow(v, n) == nil
		f.AddEvidence(onset, "its trouble began")
	}
	f.Offer(fixes.OfferCordon(v, n), fixes.OfferDrain(v, n))
	return f
}

// willBeMeasured reports whether the node's last departure from Ready was only its kubelet's start, and the node serves
// statistics. Those then decide, and not a slow scan, which any pause of the machine gives too.
func willBeMeasured(v *facts.View, n *watch.NodeRecord) bool {
	return v.Covers().Probes && n.LastSample() != nil && wasOnlyStarting(v, n)
}

// wasOnlyStarting reports whether the node is well, and its last departure from Ready was only its kubelet's start.
func wasOnlyStarting(v *facts.View, n *watch.NodeRecord) bool {
	previous, known := facts.PreviousTransition(n)
	return known && !facts.IsDown(v, n) && facts.IsStartupBlip(n, previous)
}

// starvedInOutage looks for the starvation that began an outage, by the best evidence first. kill is the finding of
// killedForMemory, and may be nil.
func starvedInOutage(v *facts.View, n *watch.NodeRecord, onset time.Time, kill *rule.Candidate) *rule.Candidate {
	if kill != nil && duringOutage(v, n, kill.Since, onset) {
		return kill
	}
	bySamples := starvedAtOnset(v, n, onset)
	if bySamples != nil && bySamples.Key.Fault == finding.OutOfMemory {
		return bySamples
	}
	return cmp.Or(thrashed(v, n, onset), bySamples, starvedByEvents(v, n, onset))
}

// duringOutage reports whether that time is within the node's latest outage, or just before or after it.
func duringOutage(v *facts.View, n *watch.NodeRecord, at, onset time.Time) bool {
	return at.After(onset.Add(-facts.LeadTime)) && (facts.IsDown(v, n) || at.Before(n.Since().Add(facts.LeadTime)))
}

// loadRuledOut reports whether the outage has signs that mere load does not give: a reboot, a kubelet that was told to
// stop, a closed port, a machine that does not answer, or a kubelet that answers while its own requests fail.
func loadRuledOut(v *facts.View, n *watch.NodeRecord, onset time.Time) bool {
	if !n.IsRegistered() {
		return false
	}
	if reboot := facts.UnplannedReboot(v, n); reboot != nil && reboot.Reported.After(onset) {
		return true
	}
	if kubeletWasStoppedAt(v, n, onset) {
		return true
	}
	return facts.ProbedSince(n, onset, watch.PortClosed, watch.NoMachine) || facts.CallsFail(v, n)
}

// kubeletWasStoppedAt reports whether the log shows that the kubelet was stopped as its heartbeats ended. A later stop
// may be someone's answer to the outage.
func kubeletWasStoppedAt(v *facts.View, n *watch.NodeRecord, onset time.Time) bool {
	// The onset is the last heartbeat or, if only an event tells of the outage, a grace period later.
	around := watch.Span{From: onset.Add(-v.Grace.Period), To: onset}.Widened(v.Grace.Period / 2)
	return n.Log != nil && slices.ContainsFunc(n.Log.Exits, func(e watch.Exit) bool {
		ranAgainBefore := !e.Restarted.IsZero() && e.Restarted.Before(onset)
		return e.Program == "kubelet" && e.Stopped && around.Contains(e.Last) && !ranAgainBefore
	})
}

// starvedNow looks for pressure that has lasted. A node that only works hard has tasks
// that wait for CPU, or for a quick disk, and is not starved.
func starvedNow(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	for _, s := range slices.Backward(n.Samples) {
		switch {
		case v.Age(s.At) > time.Minute:
			return nil
		case memoryStarved(s):
			return describeMemory(v, n, s)
		case kubeletStarvedOfCPU(s):
			return describeCPU(v, n, s)
		case diskStarved(n, s) && v.Server.Remembered:
			return describeDiskStretch(v, n, s)
		case diskStarved(n, s):
			return describeDisk(v, n, s)
		}
		// If this sample has the waits and lacks the disk's rates, an earlier one may have both.
		if s.HasDiskRates || s.IOWait < starvedDiskWait {
			return nil
		}
	}
	return nil
}

// starvedAtOnset reads the samples from around the start of an outage.
// Memory comes first, since a node that is out of it thrashes its disk too.
func starvedAtOnset(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	samples := facts.Filter(n.Samples, func(s *watch.Sample) bool {
		return !s.At.Before(onset.Add(-facts.LeadTime)) && !s.At.After(onset.Add(v.Grace.Period))
	})
	if s := lastSample(samples, outOfMemory); s != nil {
		return describeMemory(v, n, s)
	}
	if s := lastSample(samples, func(s *watch.Sample) bool { return diskStarved(n, s) }); s != nil {
		return describeDisk(v, n, s)
	}
	// The remaining signs are weaker, and count only where nothing speaks against them.
	if loadRuledOut(v, n, onset) {
		return nil
	}
	if f := memoryFalling(v, n, samples, onset); f != nil {
		return f
	}
	diskStrained := func(s *watch.Sample) bool { return waitsForDisk(s) || diskSurged(n, s, onset) }
	if s := lastSample(samples, diskStrained); s != nil {
		return describeDisk(v, n, s)
	}
	// A busy CPU seldom stops a kubelet, and never silences it altogether.
	slowButAlive := facts.ProbedSince(n, onset, watch.Answered) && !facts.ProbedSince(n, onset, watch.NoHandshake)
	lacksCPU := func(s *watch.Sample) bool { return kubeletStarvedOfCPU(s) || (slowButAlive && cpuFull(n, s)) }
	if s := lastSample(samples, lacksCPU); s != nil {
		return describeCPU(v, n, s)
	}
	return nil
}

// lastSample returns the latest that passes the test, or nil.
func lastSample(samples []*watch.Sample, test func(*watch.Sample) bool) *watch.Sample {
	for _, s := range slices.Backward(samples) {
		if test(s) {
			return s
		}
	}
	return nil
}

// starvedByEvents is the last resort, for an outage of which the samples tell nothing.
func starvedByEvents(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	for _, e := range slices.Backward(n.Events) {
		if e.Last.Before(onset.Add(-facts.NearOnset)) || e.First.After(onset.Add(v.Grace.Period)) {
			continue
		}
		evictsForMemory := e.Reason == "EvictionThresholdMet" && strings.Contains(e.Message, "memory")
		lacksMemory := evictsForMemory || e.Reason == "NodeHasInsufficientMemory"
		if !lacksMemory && e.Reason != "TaskHung" {
			continue
		}
		f := rule.Found(finding.Warning, finding.Possible, e.First, "")
		f.AddEvidence(e.Last, "%s: %s", e.Reason, e.Message)
		if lacksMemory {
			f.Summary = "it ran short of memory (" + e.Reason + ")"
			setMemoryKeyAndAdvice(f)
			blameUnlimitedPod(f, n, onset)
		} else {
			f.Summary = "its disk may be saturated: tasks hung waiting"
			setDiskKeyAndAdvice(v, f, n)
			blameNewPod(f, facts.PodsEverOn(n), onset)
		}
		return f
	}
	return nil
}

// citeLoad adds the sample to the evidence, and names the pod that takes much of the resource.
func citeLoad(v *facts.View, f *rule.Candidate, n *watch.NodeRecord, s *watch.Sample, use facts.Use) {
	f.AddEvidence(s.At, "%s", facts.DescribeSample(s))
	name, share := facts.CulpritPod(n, s, use)
	if name == "" {
		// A starved kubelet answers no scrape, so the newest pod is often missing from a metrics server's figures.
		if pods := facts.PodsEverOn(n); s.Witness != "" && facts.PodLandedBefore(pods, s.At) != nil {
			blameNewPod(f, pods, s.At)
		} else if isHostsLoad(n, s, use) {
			f.Summary += fmt.Sprintf("; the load is the host's: all pods together take %.0f%%", 100*use(s.AllPods)/use(s.Load))
			f.Advise("See which program of the host takes it", shell.Examine(v, n.Name))
		}
		return
	}
	f.Summary += fmt.Sprintf("; pod %s takes %.0f%%", name, min(1, share)*100)
	pod := facts.RunningPod(n, name)
	if pod == nil {
		return
	}
	f.AddEvidence(pod.Created, "pod %s landed", name)
	if !v.Server.Remembered {
		f.Advice = slices.Insert(f.Advice, 0, finding.Advice{
			Text:    "To relieve the node now, stop that pod. It ends only once the kubelet answers",
			Command: v.Server.Command("delete", "pod", pod.Name, "-n", pod.Namespace),
		})
	}
}

// isHostsLoad reports whether pods take little of the load, in this sample and the one before. A pod's counters can lag
// behind the node's for one sample.
func isHostsLoad(n *watch.NodeRecord, s *watch.Sample, use facts.Use) bool {
	const smallShare = 0.25
	isHosts := func(s *watch.Sample) bool {
		hasPodFigures := s.AllPods.Memory > 0
		return hasPodFigures && use(s.AllPods) < smallShare*use(s.Load)
	}
	i := slices.Index(n.Samples, s)
	return i > 0 && isHosts(s) && isHosts(n.Samples[i-1])
}

// blameNewPod names the last of the pods to land just before the onset. The few before it are as likely the cause, so
// they are in the evidence.
func blameNewPod(f *rule.Candidate, pods []*watch.Pod, onset time.Time) {
	const maxListed = 4
	landed := facts.PodsLandedBefore(pods, onset)
	if len(landed) == 0 {
		return
	}
	f.Summary += fmt.Sprintf("; pod %s landed %s before", landed[0].Ref(), words.Duration(onset.Sub(landed[0].Created)))
	if len(landed) > 1 {
		f.Summary += fmt.Sprintf(", the last of %d", len(landed))
	}
	for _, p := range facts.First(landed, maxListed) {
		f.AddEvidence(p.Created, "pod %s landed", p.Ref())
	}
}
