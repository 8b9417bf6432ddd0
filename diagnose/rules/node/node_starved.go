package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-starved", Object: watch.KindNode,
		Holds: "tasks have waited for a slow disk or for memory for most of a minute, " +
			"the kernel has killed for lack of memory, " +
			"or such load came just before a node's trouble; names the resource and the pod",
		Do: "Move or limit the pod. No pod field limits IOPS: use a block I/O class of the runtime, " +
			"or a volume of its own.",
		Causes: effect.Outage | effect.KubeletFrozen | effect.MachineUnreachable | effect.CallsFail | effect.Stall |
			effect.TasksHang,
		Settle:  "the node comes back once that load is gone, and no sooner",
		Many:    "%d nodes are starved",
		Revises: true,
		Judge:   rule.EachName(nodeStarved),
	})
}

// leadTime is how long before a node's trouble its load may still be the cause.
const leadTime = 2 * time.Minute

func nodeStarved(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	onset, troubled := facts.OutageOnset(v, n)
	if i := len(n.Transitions) - 2; troubled && i >= 0 && !facts.IsDown(v, n) && facts.IsStartupBlip(n, n.Transitions[i]) {
		troubled = false
	}
	if !troubled && len(n.Samples)+len(n.Events)+len(n.Kills) == 0 && n.Log == nil {
		return nil
	}
	// The best evidence first. That of a kill comes only once the outage is over.
	kill := killedForMemory(v, n)
	var f *rule.Candidate
	switch {
	case !troubled:
	case kill != nil && duringOutage(v, n, kill.Since, onset):
		f = kill
	default:
		f = starvedAtOnset(v, n, onset)
		if f == nil || !f.Causes.Any(effect.MemoryPressure) {
			f = cmp.Or(thrashed(v, n, onset), f, starvedByEvents(v, n, onset))
		}
	}
	if slow := facts.LogFact(v, n, watch.SlowDisk); slow != nil && slow.Seconds >= 5 {
		if f == nil && kill == nil && !failedOtherwise(v, n, onset) { // a lack of memory slows the disk too
			f = rule.Found(finding.Warning, finding.Possible, slow.First,
				"its disk may be saturated: a routine scan took %s", words.Seconds(slow.Seconds)).
				Was("a routine scan of its disk took %s", words.Seconds(slow.Seconds))
			f.Shows = effect.Errors
			adviseDisk(v, blameNewcomer(f, facts.PodLandedBefore(n, onset), onset), n)
		}
		if f != nil {
			f.Cites(slow)
		}
	}
	switch verdict := v.Verdict(n); {
	case f == nil:
		if f = cmp.Or(starvedNow(v, n), kill); f == nil {
			return nil
		}
		f.Lingers = f == kill
		f.Incidental = facts.IsDown(v, n) // what came neither before nor during an outage does not explain it
	case verdict != nil && verdict.Outcome == watch.PortClosed:
		f.Incidental = true // starvation slows a kubelet, and does not close its port
	case troubled:
		f.Severity, f.Lingers = facts.OutageSeverity(v, n), facts.IsDown(v, n) || starvedNow(v, n) == nil
		f.Saw(onset, "its trouble began")
	}
	return f.Offer(fixes.OfferCordon(v, n), fixes.OfferDrain(v, n))
}

func duringOutage(v *facts.View, n *watch.NodeRecord, at, onset time.Time) bool {
	return at.After(onset.Add(-leadTime)) && (facts.IsDown(v, n) || at.Before(n.Since().Add(leadTime)))
}

// failedOtherwise reports whether the outage has a cause that mere load does not outweigh.
func failedOtherwise(v *facts.View, n *watch.NodeRecord, onset time.Time) bool {
	if n.Node == nil {
		return false
	}
	reboot := unplannedReboot(v, n)
	return reboot != nil && reboot.Since.After(onset) || facts.ProbedSince(n, onset, watch.PortClosed, watch.NoMachine) ||
		facts.CallsFail(v, n)
}

// starvedNow looks for pressure that has lasted. A node that only works hard has tasks
// that wait for CPU, or for a quick disk, and is not starved.
func starvedNow(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	for _, s := range slices.Backward(n.Samples) {
		switch {
		case v.Age(s.At) > time.Minute:
			return nil
		case s.Minute.Memory >= 20 && s.MemoryWait >= 20 && s.MemoryLow(0.1):
			return describeMemory(v, n, s)
		case kubeletStarved(s):
			return describeCPU(v, n, s)
		case diskStarved(n, s):
			return describeDisk(v, n, s)
		case s.HasDisk || s.IOWait < 50: // otherwise an earlier one may have the rates
			return nil
		}
	}
	return nil
}

// starvedAtOnset reads the samples from around the start of an outage. Memory
// comes first: a node that is out of it thrashes its disk too.
func starvedAtOnset(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	around := slices.DeleteFunc(slices.Clone(n.Samples), func(s *watch.Sample) bool {
		return s.At.After(onset.Add(v.Grace.Period)) || s.At.Before(onset.Add(-leadTime))
	})
	last := func(test func(*watch.Sample) bool) *watch.Sample {
		for _, s := range slices.Backward(around) {
			if test(s) {
				return s
			}
		}
		return nil
	}
	if s := last(outOfMemory); s != nil {
		return describeMemory(v, n, s)
	}
	if s := last(func(s *watch.Sample) bool { return diskStarved(n, s) }); s != nil {
		return describeDisk(v, n, s)
	}
	if failedOtherwise(v, n, onset) {
		return nil
	}
	if f := memoryFalling(v, n, around, onset); f != nil {
		return f
	}
	// Without rates, a moment of waiting may be any image pull.
	waiting := func(s *watch.Sample) bool { return s.IOWait >= 30 && (s.HasDisk || s.IOWait >= 80) && slowDisk(s) }
	if s := last(func(s *watch.Sample) bool { return waiting(s) || surged(n, s, onset) }); s != nil {
		return describeDisk(v, n, s)
	}
	// A busy CPU seldom stops a kubelet, and never silences it altogether.
	slowButAlive := facts.ProbedSince(n, onset, watch.Answered) && !facts.ProbedSince(n, onset, watch.NoHandshake)
	if s := last(func(s *watch.Sample) bool { return kubeletStarved(s) || slowButAlive && cpuFull(n, s) }); s != nil {
		return describeCPU(v, n, s)
	}
	return nil
}

func kubeletStarved(s *watch.Sample) bool { return s.Minute.KubeletCPU >= 75 }

func cpuFull(n *watch.NodeRecord, s *watch.Sample) bool {
	cores := float64(n.Node.Allocatable.CPU) / 1000
	return s.CPUWait >= 70 || cores > 0 && s.CPU >= 0.98*cores && s.CPUWait == 0
}

func describeCPU(v *facts.View, n *watch.NodeRecord, s *watch.Sample) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Possible, s.At, "out of CPU, using %.1f cores", s.CPU)
	if kubeletStarved(s) {
		f.Confidence, f.Summary = finding.Likely,
			fmt.Sprintf("its kubelet is starved of CPU: it waits for one %.0f%% of the time", s.Minute.KubeletCPU)
	}
	f.Variety = "CPU"
	f.Advise("Reserve CPU for the kubelet (kubeReserved), and give the pod a limit", "")
	return withLoad(v, f, n, s, func(l watch.Load) float64 { return l.CPU })
}

// withLoad adds the sample to the evidence, and names the pod that takes much of the resource.
func withLoad(
	v *facts.View, f *rule.Candidate, n *watch.NodeRecord, s *watch.Sample, use func(watch.Load) float64,
) *rule.Candidate {
	f.Saw(s.At, "%s", facts.DescribeSample(s))
	if name, share := facts.CulpritPod(n, s, use); name != "" {
		f.Summary += fmt.Sprintf("; pod %s takes %.0f%%", name, min(1, share)*100)
		if pod := facts.RunningPod(n, name); pod != nil {
			f.Saw(pod.Created, "pod %s landed", name)
			stop := finding.Advice{
				Text:    "To relieve the node now, stop that pod. It ends only once the kubelet answers",
				Command: v.Server.Command("delete", "pod", pod.Name, "-n", pod.Namespace),
			}
			f.Advice = slices.Insert(f.Advice, 0, stop)
		}
	}
	return f
}

func starvedByEvents(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	for _, e := range slices.Backward(n.Events) {
		if e.Last.Before(onset.Add(-facts.JoinPatience)) || e.First.After(onset.Add(v.Grace.Period)) {
			continue
		}
		f := rule.Found(finding.Warning, finding.Possible, e.First, "").Saw(e.Last, "%s: %s", e.Reason, e.Message)
		switch {
		case e.Reason == "NodeHasInsufficientMemory",
			e.Reason == "EvictionThresholdMet" && words.ContainsAny(e.Message, "memory"):
			f.Summary = "it ran short of memory (" + e.Reason + ")"
			return blameUnlimited(adviseMemory(f), n, onset)
		case e.Reason == "TaskHung":
			f.Summary = "its disk may be saturated: tasks hung waiting"
			return blameNewcomer(adviseDisk(v, f, n), facts.PodLandedBefore(n, onset), onset)
		}
	}
	return nil
}

func blameNewcomer(f *rule.Candidate, p *watch.Pod, onset time.Time) *rule.Candidate {
	if p == nil {
		return f
	}
	f.Summary += fmt.Sprintf("; pod %s landed %s before", p.Ref(), words.Duration(onset.Sub(p.Created)))
	return f.Saw(p.Created, "pod %s landed", p.Ref())
}
