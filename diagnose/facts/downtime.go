package facts

import (
	"slices"
	"time"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

// A node that is joining, shutting down or restarting its kubelet is down for a good reason, for a while. Rules ask
// DowntimeReason for that reason, and then leave their finding out or make it info.

// DowntimeExpected reports whether the node may be down for now.
func DowntimeExpected(v *View, n *watch.NodeRecord) bool { return DowntimeReason(v, n) != "" }

// DowntimeReason says why a node may be down for now. It is empty if nothing excuses that.
func DowntimeReason(v *View, n *watch.NodeRecord) string {
	if !n.IsRegistered() {
		return ""
	}
	ready := n.Readiness() == watch.Ready
	// A row of kubectl's table gives only a node's age, and not why it is down.
	if n.FromTableRow() && !ready && v.Age(n.Node.Created) < JoinPatience {
		return "joining"
	}
	if !ready && stoppedOnPurpose(v, n) {
		return "emptied, and its machine stopped"
	}
	// Every other excuse is for a while only, so none holds if we cannot tell for how long the node has been down.
	durationUnknown := v.Server.DateInDoubt() || stampedInFuture(v, n)
	if !ready && durationUnknown {
		return ""
	}
	// Maintenance, such as a cordon or a shutdown, excuses only an outage that is short and takes no workload down.
	downFor := v.Age(n.Since())
	maintenanceExcuses := ready || (downFor < LeavePatience && !tookWorkloadDown(v, n))
	if why := n.WhyLeaving(); why != "" && maintenanceExcuses {
		return why
	}
	// The controller overwrites the last message of a kubelet that shuts down when it marks the node Unknown.
	previous, _ := PreviousTransition(n)
	wasShuttingDown := previous.Planned && previous.To == watch.NotReady
	if n.Readiness() == watch.Unknown && wasShuttingDown && maintenanceExcuses {
		return "shut down"
	}
	// A kubelet's restart shows first as a late heartbeat, and then as a moment of NotReady.
	if LateFromRestart(v, n) || notReadyFromRestart(v, n) {
		return "its kubelet may be restarting"
	}
	if n.Readiness() != watch.NotReady || !KubeletBooting(v, n.Node) {
		return ""
	}
	if isJoining(v, n) {
		return "joining"
	}
	// A node may be uncordoned as soon as its kubelet is back, before its network is.
	if previous.Planned && downFor < JoinPatience && maintenanceExcuses {
		return "starting again"
	}
	return ""
}

// stoppedOnPurpose reports whether the cloud says that a worker's machine is stopped, and the node had been emptied, as
// by an autoscaler that parks machines. A machine that dies keeps its pods. If those are unknown, a cordon must do.
func stoppedOnPurpose(v *View, n *watch.NodeRecord) bool {
	if !n.Node.HasTaint(watch.ShutdownTaint) || watch.IsControlPlane(n.Node.Labels) {
		return false
	}
	if !v.HasData(watch.Pods) {
		return n.Node.CordonedOrRemoving()
	}
	return len(workload.DrainablePods(n)) == 0
}

// notReadyFromRestart reports whether the node has only just turned NotReady, in a way that a starting kubelet does.
func notReadyFromRestart(v *View, n *watch.NodeRecord) bool {
	if n.Readiness() != watch.NotReady || v.Age(n.Since()) >= RestartPatience || logsLastingFault(v, n) {
		return false
	}
	// A kubelet that has just started reports its runtime as down until its first check of it. AtStart marks such
	// messages.
	if known := v.Catalog().Find(catalog.InReady, n.Node.Condition("Ready").Message); known != nil && known.AtStart {
		return true
	}
	return KubeletBooting(v, n.Node) && !n.Node.LacksNetwork()
}

// logsLastingFault reports whether the node's log has a known error that stops a node from working, and that goes on.
func logsLastingFault(v *View, n *watch.NodeRecord) bool {
	return KeepsLogging(v, n, func(m *catalog.Match) bool { return m.Layer.IsCause() && !m.Mild })
}

// isJoining reports whether a booting node is new, and has not worked yet.
func isJoining(v *View, n *watch.NodeRecord) bool {
	if v.Age(n.Node.Created) >= JoinPatience {
		return false
	}
	// A network that worked, and is gone, is a fault however early that comes.
	if n.Node.LacksNetwork() {
		return len(n.UnplannedOutages(time.Time{})) == 0 // none, ever
	}
	// Otherwise the first minute does not count, as a new kubelet may be Ready for a moment by mistake.
	return len(n.UnplannedOutages(n.Node.Created.Add(time.Minute))) == 0
}

// KubeletBooting reports whether the node is NotReady in a way that every kubelet starts with.
func KubeletBooting(v *View, n *watch.Node) bool {
	ready := n.Condition("Ready")
	return ready.Status == "" || n.LacksNetwork() || v.Catalog().Find(catalog.InStarting, ready.Message) != nil
}

// LateFromRestart reports whether a Ready node's heartbeat may be late only because its kubelet is starting again.
func LateFromRestart(v *View, n *watch.NodeRecord) bool {
	if n.Readiness() != watch.Ready || !v.Late(n) || v.Silence(n) >= v.Grace.Period {
		return false
	}
	saysStarting := func(e *watch.Event) bool { return e.Reason == "Starting" && e.Last.After(n.LastBeat) }
	return ProbedSince(n, n.LastBeat, watch.PortClosed) || slices.ContainsFunc(n.Events, saysStarting)
}

// ExpectedOnlyLater reports whether the node is Unknown, and that became expected only
// afterwards, as when the operator marks it out of service.
func ExpectedOnlyLater(v *View, n *watch.NodeRecord) bool {
	if n.Readiness() != watch.Unknown || n.WhyLeaving() == "" {
		return false
	}
	// A transition is Planned if the node was already cordoned or on its way out when it happened.
	return !n.Transitions[len(n.Transitions)-1].Planned && DowntimeExpected(v, n)
}
