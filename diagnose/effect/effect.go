// Package effect names what can be seen to go wrong, whatever the reason.
//
// A rule says which effects its findings show, and which they can cause. That
// is all that rules know of each other, so a new one edits no other.
package effect

// A Set is any number of effects. Join them with |.
type Set uint64

// Effects on one node.
const (
	LateHeartbeat Set = 1 << iota
	Silence           // it is Unknown
	NotReady
	Starting // it is NotReady as every kubelet is at first
	Flapping
	PodsCutOff // its pods look ready, and get no traffic
	PodsStuck  // its pods stay marked not Ready
	PodsLinger // its deleted pods stay, since no kubelet confirms their end
	KubeletDown
	KubeletFrozen
	MachineUnreachable
	CallsFail // the kubelet's requests to the API server fail
	Stall     // a heartbeat waits somewhere
	Reboot
	MemoryPressure
	DiskPressure
	PIDPressure
	TasksHang
	Exits // its kubelet or runtime ends, and does not say why
	RuntimeFails
	Errors       // its log has some that may follow from any trouble
	PodsFailing  // it is Ready, and pods fail there
	PodsRejected // its kubelet does not admit them
	DeviceLost
	Closed // a taint keeps pods off it
	Unmarked
	Unapproved // nothing has approved its request for a client certificate
	UpdateStuck

	// Effects on a DaemonSet.

	PodsMissing
	PodsFail
	PodsLoop
	RolloutStalled
	WriteStorm

	// Effects on the control plane.
	PartDown
)

// The sets that most causes declare.
const (
	// LostHeartbeats is all that follows when a node's heartbeats stop.
	LostHeartbeats = LateHeartbeat | Silence | Starting | Flapping | PodsCutOff | PodsLinger
	// Outage is all that follows when a node leaves Ready in either way.
	Outage = LostHeartbeats | NotReady | PodsStuck | Errors
	// MachineFailure is an outage, whichever part a probe finds to have failed.
	MachineFailure = Outage | KubeletDown | KubeletFrozen | MachineUnreachable
	// BlockedDaemon is all that follows when a DaemonSet's pods cannot run.
	BlockedDaemon = PodsMissing | PodsLoop | RolloutStalled | WriteStorm | LackOfDaemon
	// LackOfDaemon is all that a node may suffer for want of a daemon pod.
	LackOfDaemon = NotReady | PodsFailing | PodsRejected | DeviceLost | Closed
	// HarmToDaemon is all that a DaemonSet may suffer from the nodes that it runs on.
	HarmToDaemon = PodsMissing | PodsFail | PodsLoop | RolloutStalled
)

// Down is shown for just as long as a node is out of service.
const Down = Silence | NotReady

// Any reports whether the sets have an effect in common.
func (s Set) Any(other Set) bool { return s&other != 0 }
