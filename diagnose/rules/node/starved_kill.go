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
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// This file is the part of the rule node-starved that looks for OOM kills. It has three sources, of which any one is
// enough: the kubelet's SystemOOM event, an OOMKilled container that has no memory limit, and the kernel's own log.

// killedForMemory tells of the kernel's last kill for the node's lack of memory, or is nil.
// A kill at a container's own limit is not that.
func killedForMemory(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	event := systemOOMEvent(v, n)
	podKill := unlimitedKill(v, n, event)
	logged := loggedKill(v, n)
	if event == nil && podKill == nil && logged == nil {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, v.Now, "it ran out of memory")
	setMemoryKeyAndAdvice(f)
	if podKill != nil {
		f.Since = podKill.At
		f.AddEvidence(podKill.At, "a container of pod %s was OOMKilled, and has no memory limit of its own", podKill.Pod)
	}
	if event != nil {
		f.Since = event.Last
		f.AddEvidence(event.Last, "%s: %s", event.Reason, event.Message)
	}
	if logged != nil {
		f.AddEvidence(logged.Last, "the kernel says: %s", logged.Run.Line.Text)
	}
	if event == nil && podKill == nil {
		f.Since = logged.Last
	}
	if logged != nil || (event != nil && podKill != nil) {
		f.Confidence = finding.Certain
	}
	hog, used := facts.MemoryHog(n, f.Since)
	switch {
	case podKill != nil && (hog == "" || hog == podKill.Pod.String()):
		f.Summary += fmt.Sprintf(": the kernel killed pod %s, which has no memory limit", podKill.Pod)
	case hog != "":
		f.Summary += fmt.Sprintf(", and the kernel killed a process; pod %s had %s", hog, words.Bytes(used))
	default:
		f.Summary += ", and the kernel killed a process"
		blameUnlimitedPod(f, n, f.Since)
	}
	return f
}

// systemOOMEvent returns the kubelet's latest event about such a kill, or nil.
func systemOOMEvent(v *facts.View, n *watch.NodeRecord) *watch.Event {
	for _, e := range slices.Backward(n.Events) {
		if e.Reason == "SystemOOM" && v.Age(e.Last) < facts.Window && !mayBeOwnLimit(v, n, e.Last) && !isRetold(n, e) {
			return e
		}
	}
	return nil
}

// isRetold reports whether the event came as the kubelet started. It then tells again of every kill since the machine
// booted, however old. Only a kill of the kubelet itself is why it starts.
func isRetold(n *watch.NodeRecord, e *watch.Event) bool {
	const justStarted = 15 * time.Second
	cameWithStart := slices.ContainsFunc(n.Events, func(start *watch.Event) bool {
		return start.Reason == "Starting" && start.Last.Sub(e.Last).Abs() < justStarted
	})
	return cameWithStart && !words.ContainsAny(e.Message, "kubelet", "k3s", "rke2")
}

// mayBeOwnLimit reports whether a SystemOOM event of that time may be about a container's own limit.
// Kubelets before 1.21 got that wrong on newer kernels.
func mayBeOwnLimit(v *facts.View, n *watch.NodeRecord, at time.Time) bool {
	atOwnLimit := func(k watch.OOMKill) bool { return !k.NoMemoryLimit && k.At.Sub(at).Abs() < 30*time.Second }
	return !shell.AtLeast(v, 21) && slices.ContainsFunc(n.OOMKills, atOwnLimit)
}

// unlimitedKill returns the latest recent kill of a container with no memory limit, or nil. If there is a SystemOOM
// event, the kill must not be far older than that.
func unlimitedKill(v *facts.View, n *watch.NodeRecord, event *watch.Event) *watch.OOMKill {
	for i, k := range slices.Backward(n.OOMKills) {
		fitsEvent := event == nil || event.Last.Sub(k.At) < facts.LeadTime
		if k.NoMemoryLimit && v.Age(k.At) < facts.Window && fitsEvent {
			return &n.OOMKills[i]
		}
	}
	return nil
}

// loggedKill returns the kernel's recent line about a lack of memory, or nil. It leaves a node that we know only from a
// saved log to the rule kernel-error.
func loggedKill(v *facts.View, n *watch.NodeRecord) *watch.Signal {
	if !n.IsRegistered() {
		return nil
	}
	for _, t := range slices.Backward(facts.LogTroubles(v, n)) {
		if t.Known != nil && t.Known.Layer == catalog.Memory && v.Age(t.Last) < facts.Window {
			return t.Signal
		}
	}
	return nil
}
