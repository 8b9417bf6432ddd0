package facts

import (
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/known"
	"kubevitals/watch"
)

// This file tells when a node was down, whether that was expected, and which others were down with it.

// KubeletRestarting reports whether a Ready node's heartbeat may be late only because its kubelet is starting again.
func KubeletRestarting(v *View, n *watch.NodeRecord) bool {
	if n.Readiness() != watch.Ready || !v.Late(n) || v.Silence(n) >= v.Grace.Period {
		return false
	}
	return slices.ContainsFunc(n.Probes, func(p *watch.Probe) bool {
		return p.Outcome == watch.PortClosed && p.At.After(n.LastBeat)
	}) ||
		slices.ContainsFunc(n.Events, func(e *watch.Event) bool { return e.Reason == "Starting" && e.Last.After(n.LastBeat) })
}

// DowntimeReason says why a node may be down for now, or is empty.
func DowntimeReason(v *View, n *watch.NodeRecord) string {
	down := v.Age(n.Since())
	if n.Tabled() && n.Readiness() != watch.Ready && v.Age(n.Node.Created) < JoinPatience {
		return "joining"
	}
	// Every excuse is for a while only.
	if n.Readiness() != watch.Ready && (v.Server.DateInDoubt() || !v.Covers().Changes && stampedAhead(v, n)) {
		return ""
	}
	mayLeave := n.Readiness() == watch.Ready || down < LeavePatience && !tookWorkloadDown(v, n)
	if why := n.Leaving(); why != "" && mayLeave {
		return why
	}
	// The controller overwrites the kubelet's last message when it marks the node.
	if i := len(n.Transitions) - 2; i >= 0 && n.Readiness() == watch.Unknown && n.Transitions[i].Planned &&
		n.Transitions[i].To == watch.NotReady && mayLeave {
		return "shut down"
	}
	// A kubelet that has just started says this until it has asked its runtime once.
	message := known.NotReady(n.Node.Condition("Ready").Message)
	unasked := message != nil && message.AtStart
	if n.Readiness() == watch.NotReady && down < RestartPatience &&
		(unasked || KubeletBooting(n.Node) && !n.Node.LacksNetwork()) || KubeletRestarting(v, n) {
		return "its kubelet may be restarting"
	}
	if n.Readiness() != watch.NotReady || !KubeletBooting(n.Node) {
		return ""
	}
	// A new kubelet may be Ready for a moment before it finds that it is not.
	// But a network that worked, and is gone, is a fault.
	var settled time.Time
	if !n.Node.LacksNetwork() {
		settled = n.Node.Created.Add(time.Minute)
	}
	if v.Age(n.Node.Created) < JoinPatience && len(n.Departures(settled)) == 0 {
		return "joining"
	}
	// It may be uncordoned as soon as its kubelet is back, before its network is.
	if i := len(n.Transitions) - 2; i >= 0 && n.Transitions[i].Planned && down < JoinPatience && mayLeave {
		return "starting again"
	}
	return ""
}

func stampedAhead(v *View, n *watch.NodeRecord) bool {
	return v.Age(n.Node.Condition("Ready").Since) < -time.Minute
}

// StateDuration says for how long the node has been in its present state, as far as a dump can tell.
func StateDuration(v *View, n *watch.NodeRecord) string {
	switch {
	case v.Covers().Changes:
	case stampedAhead(v, n), v.Server.DateInDoubt() && v.Age(n.Since()) < time.Minute:
		return "since " + n.Node.Condition("Ready").Since.Format("2006-01-02 15:04Z")
	case v.Server.DateInDoubt():
		return "for " + v.Ago(n.Since()) + " or more"
	}
	return "for " + v.Ago(n.Since())
}

// KubeletBooting reports whether the node is NotReady in a way that every kubelet starts with.
func KubeletBooting(n *watch.Node) bool {
	ready := n.Condition("Ready")
	return ready.Status == "" || n.LacksNetwork() || known.Booting(ready.Message)
}

// IsStartupBlip reports whether a departure was only the moment of NotReady with which a kubelet may start.
func IsStartupBlip(n *watch.NodeRecord, left watch.Transition) bool {
	i := slices.Index(n.Transitions, left)
	if left.To != watch.NotReady || i < 0 || i+1 == len(n.Transitions) {
		return false
	}
	next := n.Transitions[i+1]
	return next.To == watch.Ready && next.At.Sub(left.At) < RestartPatience
}

// OutageOnset returns when the node's latest unplanned trouble began: its last
// heartbeat before it was late or left Ready.
func OutageOnset(v *View, n *watch.NodeRecord) (time.Time, bool) {
	if n.Node == nil {
		return time.Time{}, false
	}
	ready := n.Readiness() == watch.Ready
	if ready && v.Late(n) {
		return n.LastBeat, !DowntimeExpected(v, n)
	}
	if ready && len(n.Transitions) < 2 || !ready && DowntimeExpected(v, n) {
		return time.Time{}, false
	}
	if n.Tabled() { // it may have begun at any time
		return v.Now, !ready
	}
	left := watch.Transition{At: n.Since(), To: n.Readiness()}
	if all := n.Departures(v.Now.Add(-Window)); len(all) > 0 {
		left = all[len(all)-1]
	} else if ready {
		return time.Time{}, false
	}
	if left.To == watch.Unknown {
		at, _ := lastBeat(v, n, left)
		return at, true
	}
	return left.At, true
}

// IsDown reports whether the node is not known to be working now.
func IsDown(v *View, n *watch.NodeRecord) bool { return n.Readiness() != watch.Ready || v.Late(n) }

// OutageSeverity is the severity of a cause whose effect may have passed.
func OutageSeverity(v *View, n *watch.NodeRecord) finding.Severity {
	if IsDown(v, n) {
		return finding.Critical
	}
	return finding.Warning
}

// LongUnmarked reports whether the controller should long have marked the node Unknown.
func LongUnmarked(v *View, n *watch.NodeRecord) bool {
	return v.Late(n) && v.Silence(n) > 2*v.Grace.Period+10*time.Second && n.Readiness() == watch.Ready
}

// DowntimeExpected reports whether the node may be down for now.
func DowntimeExpected(v *View, n *watch.NodeRecord) bool { return DowntimeReason(v, n) != "" }

// ExpectedOnlyLater reports whether the node is Unknown, and that became expected only
// afterwards, as when the operator marks it out of service.
func ExpectedOnlyLater(v *View, n *watch.NodeRecord) bool {
	last := len(n.Transitions) - 1
	return n.Readiness() == watch.Unknown && n.Leaving() != "" && !n.Transitions[last].Planned && DowntimeExpected(v, n)
}
