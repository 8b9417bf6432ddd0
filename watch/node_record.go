package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A NodeRecord is all that is known under one node name. Node is nil when the
// name is known only from a Lease, a pod, an event or a log, or was deleted.
type NodeRecord struct {
	Name  string
	Node  *Node
	Lease *Lease
	Pods  []*Pod

	Transitions []Transition
	// TransitionsDropped is set once the oldest transitions have been dropped.
	TransitionsDropped bool
	// Beats are the heartbeats that we saw arrive.
	Beats []Beat
	// LastBeat is when the last heartbeat arrived or, until one has, an estimate. LastBeatGuessed means that the estimate
	// rests on the node's clock alone.
	LastBeat        time.Time
	LastBeatGuessed bool
	// Skew is the node's clock minus ours, as of its last heartbeat.
	Skew time.Duration
	// SteppedBack is when its Lease last moved backwards in time.
	SteppedBack time.Time

	Identities   []IdentityChange
	LabelChanges []LabelChange
	// Changes are the upgrades, new taints, lost devices and cordons that we saw.
	Changes []NodeChange
	Events  []*Event
	Samples []*Sample
	// SampleErr is why the latest attempt at a sample failed.
	SampleErr string
	Log       *Log
	// Probes holds the first and the last of each run of probes with the same outcome.
	Probes          []*Probe
	KubeletRequests []*KubeletRequests
	OOMKills        []OOMKill
	// Vitals are the last two readings.
	Vitals []*Vitals
	// KubeletConfig is empty until it has been read. Reconfigured is the last time that we saw it change.
	KubeletConfig KubeletConfig
	Reconfigured  Reconfiguration
	// Stacks are the last two readings of what its kubelet waits for.
	Stacks []*Stacks
	// LastAnswer is when its kubelet last gave us statistics or metrics. FailedCall is set if it has not done so since.
	LastAnswer time.Time
	FailedCall FailedCall
	// Exam is the latest look inside its machine for its own sake, or nil. LastExam may also be one as a sibling.
	Exam, LastExam *Exam
	// PlacementChangedAt is when we last saw its labels, taints or readiness change.
	PlacementChangedAt time.Time
	// NewestPodCreated is when its newest pod, daemons aside, was created. NewestDaemonCreated is the same for those.
	NewestPodCreated, NewestDaemonCreated time.Time
	// MarkedUnreadyPods counts pods that are not Ready although their containers are.
	MarkedUnreadyPods int
	// UnreadyPods counts the pods bound to the node that neither run ready nor have succeeded.
	UnreadyPods int
	// LastPodLeft is when we last saw a pod leave the node, daemons aside.
	LastPodLeft time.Time
	// DepartedPods lists the pods that have left since the node was closed to new pods.
	DepartedPods []*Pod

	// Life and Spells are what a metrics server remembers of it. Life is nil if that has never heard of it.
	Life   *Life
	Spells []Spell
	// Recollections are the answers to questions about spans of its past.
	Recollections []*Recollection

	startsInMetrics      []time.Time // when its kubelet started, as far as its vitals have shown
	warningReasons       []string    // those of the warnings about it and its pods
	newWarningAt         time.Time   // when the last of those reasons first came
	readiness            Readiness   // a cache of Node.Readiness, which every rule and pane asks for
	cordonedAfterTrouble bool        // the node was cordoned after its present trouble began
	last                 *Node       // outlives deletion, to compare with a successor
	lastActive           time.Time   // of the last event or deletion; it delays the record's removal
	transit              Transit     // learns how old its heartbeats usually are on arrival
	// epoch and podEpoch are the History's epochs in which the record and its Pods were last copied.
	epoch, podEpoch uint64
}

// IsRegistered reports whether the cluster has a Node of this name. It is false for a nil record, for a node that was
// deleted, and for one that is known only from a Lease, a pod, an event or a log.
func (n *NodeRecord) IsRegistered() bool { return n != nil && n.Node != nil }

// LastKnown is the Node or, once it is deleted, what it last was. It is nil if we never saw one.
func (n *NodeRecord) LastKnown() *Node { return cmp.Or(n.Node, n.last) }

// A Beat is the arrival of a heartbeat.
type Beat struct {
	ms int64
	// Lease tells a Lease renewal from a status update.
	Lease bool
	// Resumed marks the first heartbeat after a gap in our view. The wait before it says nothing.
	Resumed bool
}

// At is when the heartbeat arrived.
func (b Beat) At() time.Time { return time.UnixMilli(b.ms).UTC() }

// An IdentityChange is a change in anything that identifies the machine,
// reboots included. Recreated means that the Node's UID changed with it.
type IdentityChange struct {
	At        time.Time
	Old, New  Identity
	Recreated bool
	// Planned is set when the node was cordoned or on its way out just before.
	Planned bool
}

// A LabelChange is a label that was set, changed or removed.
type LabelChange struct {
	At      time.Time
	Key     string
	Value   string
	Removed bool
	Writer  string
}

// node returns the record for name, safe to change: if a snapshot shares the record, it is copied first.
func (h *History) node(name string) *NodeRecord {
	n := h.nodes[name]
	switch {
	case n == nil:
		n = &NodeRecord{Name: name}
		h.nodeOrder = nil
	case n.epoch == h.epoch:
		return n
	default:
		fresh := *n
		n = &fresh
	}
	n.epoch = h.epoch
	h.nodes[name] = n
	h.touched = append(h.touched, n)
	return n
}

// applyNode takes a new version of a Node, and notes what has changed: its identity, labels, heartbeat, cordon and
// readiness. Here and in its helpers, was and now are the old and the new version. o.Op is Changed for a change that we
// watched, and Listed for a state found in a list.
func (h *History) applyNode(o Observation) {
	now := o.Node
	h.confirmListed(Nodes, now.Name)
	if o.Op == Deleted {
		const unseen = false
		h.dropNode(now.Name, o.At, unseen)
		return
	}
	n := h.node(now.Name)
	was := n.Node
	if placementChanged(was, now) {
		h.next.PlacementVersion++
		if o.Op == Changed {
			n.PlacementChangedAt = o.At
		}
	}
	if last := n.last; last != nil && last.Identity != now.Identity {
		cordonCounts := !n.cordonedAfterTrouble // A cordon that answers trouble is no sign of a plan.
		change := IdentityChange{
			At: o.At, Old: last.Identity, New: now.Identity, Recreated: last.UID != now.UID,
			Planned: last.whyLeaving(cordonCounts) != "",
		}
		n.Identities = appendBounded(n.Identities, change, maxChanges)
	}
	if o.Op == Changed {
		h.writes.count(o.At, Ref{}, Writes{Other: 1})
		defer h.noteHeard(Nodes, o.At) // deferred, since heartbeatArrived must first update Backlog
		if was != nil {
			n.noteLabels(was, now, o.At)
			n.noteChanges(was, now, o.At)
		}
	}
	if recreated := n.last != nil && n.last.UID != now.UID; recreated {
		// The silence and the log of the old Node are not the new one's.
		n.LastBeat = later(n.LastBeat, earlier(now.Created, o.At))
		if o.Op != Listed { // We saw the new Node arrive.
			n.LastBeatGuessed = false
		}
		n.Log = nil
	}
	if was == nil || !was.Heartbeat.Equal(now.Heartbeat) {
		// A new Node may have been made by hand, and only the controller writes Unknown. Neither is a heartbeat.
		sawKubeletWrite := o.Op == Changed && was != nil && now.Readiness() != Unknown
		if sawKubeletWrite {
			h.heartbeatArrived(n, o, now.Heartbeat)
		} else {
			var noServerTime time.Time // This heartbeat is dated only by the node's own clock.
			n.estimateLastBeat(now.Heartbeat, noServerTime, o.At)
		}
	}
	if was.Readiness() == Ready && now.Readiness() == Unknown && o.Op == Changed {
		h.measureGrace(n, o.At)
	}
	if n.DepartedPods != nil && !now.CordonedOrRemoving() {
		n.DepartedPods = nil
	}
	h.noteCordon(n, was, now)
	n.noteReadiness(now, o, h.next.Began)
	h.setNode(n, now)
	n.last = now
}

// placementChanged reports whether a change of a Node can affect which pods may run there. was is nil for a new Node.
func placementChanged(was, now *Node) bool {
	if was == nil || was.UID != now.UID {
		return true
	}
	if was.Readiness() != now.Readiness() || was.Unschedulable != now.Unschedulable {
		return true
	}
	return !maps.Equal(was.Labels, now.Labels) || !slices.EqualFunc(was.Taints, now.Taints, sameTaint)
}

// noteCordon tracks whether the node was cordoned only after its present trouble began.
func (h *History) noteCordon(n *NodeRecord, was, now *Node) {
	switch {
	case !now.Unschedulable:
		n.cordonedAfterTrouble = false
	case was.Readiness() != Ready && now.Readiness() == Ready: // Any trouble is over.
		n.cordonedAfterTrouble = false
	case was == nil: // We did not see the cordon come, so the Node's own times decide.
		n.cordonedAfterTrouble = now.Readiness() != Ready && now.Cordoned.After(now.Condition("Ready").Since)
	case !was.Unschedulable: // The cordon has just come. A late heartbeat is trouble too.
		n.cordonedAfterTrouble = now.Readiness() != Ready || h.next.Late(n)
	}
}

// WhyLeaving says why the node is expected to go down, or is empty. A cordon
// that came after the trouble is the operator's answer to it, not its cause.
func (n *NodeRecord) WhyLeaving() string { return n.Node.whyLeaving(!n.cordonedAfterTrouble) }

// OnlyCordoned reports whether a cordon is the one sign that the node is to go down.
func (n *NodeRecord) OnlyCordoned() bool {
	const cordonCounts = false
	return n.Node.Unschedulable && n.Node.whyLeaving(cordonCounts) == ""
}

// setNode replaces the record's Node, and keeps the counts of nodes in step. now is nil if the Node is gone.
func (h *History) setNode(n *NodeRecord, now *Node) {
	h.next.nodeCounts.add(n.Readiness(), -1)
	n.Node = now
	n.readiness = now.Readiness()
	h.next.nodeCounts.add(n.Readiness(), 1)
}

// A nodeCounts counts the registered nodes, and the Ready ones among them.
type nodeCounts struct{ ready, all int }

func (c *nodeCounts) add(r Readiness, count int) {
	if r != Absent {
		c.all += count
	}
	if r == Ready {
		c.ready += count
	}
}

func sameTaint(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }

// dropNode records a Node's deletion. unseen means that we only found the Node missing from a list.
func (h *History) dropNode(name string, at time.Time, unseen bool) {
	n := h.node(name)
	h.setNode(n, nil)
	n.lastActive = at
	n.addTransition(Transition{At: at, To: Absent, Reason: "deleted", Reconstructed: unseen})
	h.next.PlacementVersion++
}

// noteLabels records the labels that were removed, and then those that were set or changed.
func (n *NodeRecord) noteLabels(was, now *Node, at time.Time) {
	if maps.Equal(was.Labels, now.Labels) {
		return
	}
	for _, k := range slices.Sorted(maps.Keys(was.Labels)) {
		if _, ok := now.Labels[k]; !ok {
			removal := LabelChange{At: at, Key: k, Value: was.Labels[k], Removed: true}
			n.LabelChanges = appendBounded(n.LabelChanges, removal, maxChanges)
		}
	}
	for _, k := range slices.Sorted(maps.Keys(now.Labels)) {
		if old, ok := was.Labels[k]; !ok || old != now.Labels[k] {
			n.LabelChanges = appendBounded(n.LabelChanges,
				LabelChange{At: at, Key: k, Value: now.Labels[k], Writer: now.Writer}, maxChanges)
		}
	}
}

// Readiness is the node's present state.
func (n *NodeRecord) Readiness() Readiness { return cmp.Or(n.readiness, Absent) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
