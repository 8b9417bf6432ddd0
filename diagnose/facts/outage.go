package facts

import (
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// This file answers when and whether a node is down. A node's Transitions are its changes of readiness, and a departure
// is one that leaves Ready. v.Late(n) means that it has missed a heartbeat and used up half of the grace period.

// IsDown reports whether the node is not known to be working now: it is not Ready, or its heartbeat is late.
func IsDown(v *View, n *watch.NodeRecord) bool { return n.Readiness() != watch.Ready || v.Late(n) }

// SawHeartbeat reports whether the time of the node's last heartbeat is one that we saw, and not a guess.
func SawHeartbeat(n *watch.NodeRecord) bool { return !n.LastBeatGuessed && !n.LastBeat.IsZero() }

// PreviousTransition returns the one before the transition into the node's present state, if there is one.
func PreviousTransition(n *watch.NodeRecord) (watch.Transition, bool) {
	if len(n.Transitions) < 2 {
		return watch.Transition{}, false
	}
	return n.Transitions[len(n.Transitions)-2], true
}

// OutageSeverity is the severity for the cause of a node's outage: critical while the node is down, and then a warning.
func OutageSeverity(v *View, n *watch.NodeRecord) finding.Severity {
	if IsDown(v, n) {
		return finding.Critical
	}
	return finding.Warning
}

// MarkingPatience is how long after twice the grace period the controller may still take to mark a node Unknown.
const MarkingPatience = 10 * time.Second

// LongUnmarked reports whether a silent node is still Ready, long after the controller should have marked it Unknown.
func LongUnmarked(v *View, n *watch.NodeRecord) bool {
	return v.Late(n) && v.Silence(n) > 2*v.Grace.Period+MarkingPatience && n.Readiness() == watch.Ready
}

// OutageOnset returns when the node's latest unplanned trouble began, and whether it has had any lately.
// For a silent node, the onset is its last heartbeat.
func OutageOnset(v *View, n *watch.NodeRecord) (onset time.Time, troubled bool) {
	if !n.IsRegistered() {
		return time.Time{}, false
	}
	ready := n.Readiness() == watch.Ready
	switch {
	case ready && v.Late(n):
		return n.LastBeat, !DowntimeExpected(v, n)
	case ready && len(n.Transitions) < 2, !ready && DowntimeExpected(v, n): // We saw no outage, or it is planned.
		return time.Time{}, false
	case n.FromTableRow(): // A row of kubectl get nodes does not say when the trouble began.
		return v.Now, !ready
	}
	departure := watch.Transition{At: n.Since(), To: n.Readiness()}
	if departures := n.UnplannedOutages(v.Now.Add(-Window)); len(departures) > 0 {
		departure = departures[len(departures)-1]
	} else if ready {
		return time.Time{}, false
	}
	if departure.To == watch.Unknown {
		lastBeat, _ := lastBeatBefore(v, n, departure)
		return lastBeat, true
	}
	return departure.At, true
}

// StateDuration says for how long the node has been in its present state, as far as a dump's date can tell.
func StateDuration(v *View, n *watch.NodeRecord) string {
	tooShortToTrust := v.Server.DateInDoubt() && v.Age(n.Since()) < time.Minute
	switch {
	case n.Node.Condition("Ready").Reason == watch.UnknownLength:
		return "for an unknown time"
	case stampedInFuture(v, n) || tooShortToTrust:
		return "since " + n.Node.Condition("Ready").Since.Format("2006-01-02 15:04Z")
	case v.Server.DateInDoubt():
		return "for " + v.Ago(n.Since()) + " or more"
	}
	return "for " + v.Ago(n.Since())
}

// stampedInFuture reports whether the node's Ready condition is stamped in the future, and we did not see it change.
func stampedInFuture(v *View, n *watch.NodeRecord) bool {
	return !v.Covers().WatchedOverTime && v.Age(n.Node.Condition("Ready").Since) < -time.Minute
}

// IsStartupBlip reports whether a departure from Ready was only the moment of NotReady with which a kubelet may start.
func IsStartupBlip(n *watch.NodeRecord, departure watch.Transition) bool {
	i := slices.Index(n.Transitions, departure)
	if departure.To != watch.NotReady || i < 0 || i+1 == len(n.Transitions) {
		return false
	}
	next := n.Transitions[i+1]
	return next.To == watch.Ready && next.At.Sub(departure.At) < RestartPatience
}
