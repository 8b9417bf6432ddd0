package node

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// outOfMemory leaves out a container that thrashes at its own limit, which makes tasks wait while the node has plenty.
func outOfMemory(s *watch.Sample) bool {
	return s.MemoryLow(0.03) && s.MemoryFree < 1<<30 || s.MemoryWait >= 20 && (s.MemoryLow(0.2) || s.MemoryFree == 0)
}

func describeMemory(v *facts.View, n *watch.NodeRecord, s *watch.Sample) *rule.Candidate {
	return withLoad(v,
		adviseMemory(rule.Found(finding.Warning, finding.Likely, s.At,
			"out of memory, with %s free", words.Bytes(s.MemoryFree))), n, s, facts.MemoryUse)
}

func adviseMemory(f *rule.Candidate) *rule.Candidate {
	f.Variety, f.Causes = "memory", effect.MemoryPressure
	return f.Advise("Give the pod a memory limit, and reserve memory for the kubelet (kubeReserved, evictionHard)", "")
}

// memoryFalling catches a node whose last sample still looks fine: at that pace, none was left when it went silent.
func memoryFalling(v *facts.View, n *watch.NodeRecord, samples []*watch.Sample, onset time.Time) *rule.Candidate {
	if len(samples) == 0 {
		return nil
	}
	last := samples[len(samples)-1]
	for _, before := range slices.Backward(samples) {
		span := last.Uptime - before.Uptime
		if span < 5 {
			continue
		}
		// The figures are up to 15 s older than the sample, and the kubelet stops up to 10 s after its last heartbeat.
		pace, left := (before.MemoryFree-last.MemoryFree)/span, max(0, onset.Sub(last.At).Seconds())+25
		if !last.MemoryLow(0.7) || pace*min(left, 60) < last.MemoryFree {
			return nil
		}
		f := rule.Found(finding.Warning, finding.Likely, last.At,
			"it was running out of memory: %s free, and %s less each second", words.Bytes(last.MemoryFree), words.Bytes(pace))
		return withLoad(v, adviseMemory(f).Saw(before.At, "%s of memory was free", words.Bytes(before.MemoryFree)), n, last,
			facts.MemoryUse)
	}
	return nil
}

// thrashed catches a node that filled up between two samples, and got its memory back with no kill by the kernel.
// The first sample after its silence still shows what it was waiting for.
func thrashed(v *facts.View, n *watch.NodeRecord, onset time.Time) *rule.Candidate {
	const much = 20 // a real node showed 29% after thrashing for a minute
	silent := onset.Add(v.Grace.Period)
	i := slices.IndexFunc(n.Samples, func(s *watch.Sample) bool { return s.At.After(silent) && s.Minute.Memory >= much })
	// Tasks that waited as much before do so at a container's own limit.
	always := slices.ContainsFunc(n.Samples, func(s *watch.Sample) bool {
		return s.At.Before(onset) && s.Minute.Memory >= much/2
	})
	if i < 0 || always || !duringOutage(v, n, n.Samples[i].At, onset) || failedOtherwise(v, n, onset) {
		return nil
	}
	s := n.Samples[i]
	f := rule.Found(finding.Warning, finding.Likely, onset,
		"it ran out of memory: tasks waited for it %.0f%% of the time", s.Minute.Memory).
		Saw(s.At, "when its kubelet answered again, that was the average of the last minute")
	if !n.Samples[0].At.Before(onset) {
		f.Confidence = finding.Possible
	}
	return blameUnlimited(adviseMemory(f), n, onset)
}

// killedForMemory reports the kernel's last kill for the node's lack of memory.
// One at a container's own limit is not that.
func killedForMemory(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	var event *watch.Event
	for _, e := range n.Events {
		if e.Reason == "SystemOOM" && v.Age(e.Last) < facts.Window && !ownLimit(v, n, e.Last) {
			event = e
		}
	}
	var kill *watch.Kill
	for i, k := range n.Kills {
		if k.Unlimited && v.Age(k.At) < facts.Window && (event == nil || event.Last.Sub(k.At) < leadTime) {
			kill = &n.Kills[i]
		}
	}
	logged := loggedKill(v, n)
	if event == nil && kill == nil && logged == nil {
		return nil
	}
	f := adviseMemory(rule.Found(finding.Warning, finding.Likely, v.Now, "it ran out of memory"))
	if kill != nil {
		f.Since = kill.At
		f.Saw(kill.At, "a container of pod %s was OOMKilled, and has no memory limit of its own", kill.Pod)
	}
	if event != nil {
		f.Since = event.Last
		f.Saw(event.Last, "%s: %s", event.Reason, event.Message)
	}
	if logged != nil {
		f.Since = words.Either(event == nil && kill == nil, logged.Last, f.Since)
		f.Saw(logged.Last, "the kernel says: %s", logged.Run.Line.Text)
	}
	if logged != nil || event != nil && kill != nil {
		f.Confidence = finding.Certain
	}
	switch hog, used := facts.MemoryHog(n, f.Since); {
	case kill != nil && (hog == "" || hog == kill.Pod.String()):
		f.Summary += fmt.Sprintf(": the kernel killed pod %s, which has no memory limit", kill.Pod)
	case hog != "":
		f.Summary += fmt.Sprintf(", and the kernel killed a process; pod %s had %s", hog, words.Bytes(used))
	default:
		f.Summary += ", and the kernel killed a process"
		blameUnlimited(f, n, f.Since)
	}
	return f
}

// loggedKill returns the kernel's own line. For a node that is known only from its log, kernel-error has that.
func loggedKill(v *facts.View, n *watch.NodeRecord) *watch.Signal {
	if n.Node == nil || n.Log == nil {
		return nil
	}
	for _, t := range slices.Backward(facts.LogTroubles(n.Log)) {
		if t.Row != nil && t.Row.Part == catalog.Memory && v.Age(t.Last) < facts.Window {
			return t.Signal
		}
	}
	return nil
}

// ownLimit reports whether a SystemOOM event may be about a container's own limit, as kubelets before 1.21 got wrong on
// newer kernels.
func ownLimit(v *facts.View, n *watch.NodeRecord, at time.Time) bool {
	return v.Server.Minor > 0 && v.Server.Minor < 21 &&
		slices.ContainsFunc(n.Kills, func(k watch.Kill) bool { return !k.Unlimited && k.At.Sub(at).Abs() < 30*time.Second })
}

func blameUnlimited(f *rule.Candidate, n *watch.NodeRecord, at time.Time) *rule.Candidate {
	unlimited := slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool { return p.MemoryLimited })
	pod := facts.PodLandedBefore(&watch.NodeRecord{Pods: unlimited}, at)
	if pod != nil {
		f.Saw(pod.Created, "pod %s has no memory limit", pod.Ref())
	}
	return blameNewcomer(f, pod, at)
}
