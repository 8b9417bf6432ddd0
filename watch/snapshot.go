package watch

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// A Snapshot is the state of a History at one moment. It never changes.
type Snapshot struct {
	Now time.Time
	// Began is when the history starts. Resumed is when our present unbroken view of the
	// heartbeats began, and Heard is when that view last proved to be alive.
	Began, Resumed, Heard time.Time
	// Backlog is how long the last heartbeat was held up on our own connection to the API server. See Transit.
	Backlog time.Duration

	Server  Server
	Streams map[Stream]Status
	Gaps    []Gap
	Grace   Grace

	Nodes      []*NodeRecord      // by name
	DaemonSets []*DaemonSetRecord // by namespace and name
	Namespaces map[string]*Namespace
	CSRs       map[string]*CSR   // kubelets' requests
	Warnings   map[string]*Event // the latest about each daemon pod, by its UID
	// Crashes holds, by pod UID, what the logs of crashing daemon and control-plane pods say.
	Crashes map[string]*Crash
	// Signals are the warnings about any object, the latest last.
	Signals []*Signal
	// Optional holds the sources that are not among the required [Streams].
	Optional map[Stream]*Optional
	PodCount int

	// ProxyDenied is set while we may not ask nodes anything.
	ProxyDenied bool
	// Tunnel is set once a probe has shown that the API server reaches nodes through one.
	Tunnel bool

	// Overflow, if set, tells the user of a limit on history that has made us drop evidence.
	Overflow string

	Reversals []PhaseReversal // pods that left Succeeded or Failed
	Traffic   Traffic         // the recent writes that we saw
	Metrics   Metrics         // the API server's own count of writes
	Health    Health          // the API server's answer on /readyz
	Fixes     []Fix           // the changes made through kubevitals

	// Past holds what a metrics server remembers. PastVersion grows whenever a witness has told more of the past.
	Past        []*Past
	PastVersion uint64
	DiskOutlook DiskOutlook

	// PlacementVersion is a counter that grows whenever something changes that decides where pods may
	// run, so that placement need not be worked out after every heartbeat.
	PlacementVersion uint64

	nodeCounts nodeCounts
	previews   map[Ref]time.Time // when a node's or a DaemonSet's pods were listed ahead of the rest
	nodeIndex  map[string]int    // index into Nodes
	unplaced   []*Pod            // the pods that have no node
}

// A Gap is a time in which we could not see the nodes. To is zero while it lasts.
type Gap struct{ From, To time.Time }

// HasData reports whether the stream's data is complete, even if no longer current.
func (s *Snapshot) HasData(stream Stream) bool {
	state := s.Streams[stream].State
	return state == Live || state == Stale
}

// CutOff reports whether we are cut off from the nodes or their heartbeats.
func (s *Snapshot) CutOff() bool {
	return s.Streams[Nodes].State == Stale || s.Streams[Leases].State == Stale
}

// AsOf is the moment that the nodes' data describes.
func (s *Snapshot) AsOf() time.Time {
	if s.CutOff() && len(s.Gaps) > 0 {
		return s.Gaps[len(s.Gaps)-1].From
	}
	return s.Now
}

// InState returns the first stream that is in the given state.
func (s *Snapshot) InState(state State) (Status, bool) {
	for _, stream := range Streams() {
		if status := s.Streams[stream]; status.State == state {
			return status, true
		}
	}
	return Status{}, false
}

// BlindStreams lists the required streams that the server has, and that are not live.
func (s *Snapshot) BlindStreams() []Status {
	var blind []Status
	for _, stream := range Streams() {
		if status := s.Streams[stream]; status.State != Live && status.State != Unserved {
			blind = append(blind, status)
		}
	}
	return blind
}

// Node returns the record under that name, or nil.
func (s *Snapshot) Node(name string) *NodeRecord {
	if i, ok := s.nodeIndex[name]; ok && i < len(s.Nodes) && s.Nodes[i].Name == name { // a caller may have set Nodes
		return s.Nodes[i]
	}
	i, found := slices.BinarySearchFunc(s.Nodes, name, func(n *NodeRecord, name string) int {
		return cmp.Compare(n.Name, name)
	})
	if !found {
		return nil
	}
	return s.Nodes[i]
}

// Registered yields the records that have a Node.
func (s *Snapshot) Registered() iter.Seq[*NodeRecord] {
	return func(yield func(*NodeRecord) bool) {
		for _, n := range s.Nodes {
			if n.IsRegistered() && !yield(n) {
				return
			}
		}
	}
}

// NodeNames lists the names of the registered nodes.
func (s *Snapshot) NodeNames() []string {
	var names []string
	for n := range s.Registered() {
		names = append(names, n.Name)
	}
	return names
}

// ControlPlaneNodes lists the names of the control plane's nodes. The list changes only when PlacementVersion does.
func (s *Snapshot) ControlPlaneNodes() []string {
	var names []string
	for n := range s.Registered() {
		if IsControlPlane(n.Node.Labels) {
			names = append(names, n.Name)
		}
	}
	return names
}

// NodeCount is the number of registered nodes.
func (s *Snapshot) NodeCount() int { return s.nodeCounts.all }

// ReadyCount is the number of nodes that are Ready.
func (s *Snapshot) ReadyCount() int { return s.nodeCounts.ready }

// DaemonSet returns that DaemonSet's record, or nil.
func (s *Snapshot) DaemonSet(ref Ref) *DaemonSetRecord {
	i, found := slices.BinarySearchFunc(s.DaemonSets, ref, func(d *DaemonSetRecord, ref Ref) int {
		return compareRefs(d.Ref(), ref)
	})
	if !found {
		return nil
	}
	return s.DaemonSets[i]
}

// Unplaced lists the pods that have no node, nor are pinned to one.
func (s *Snapshot) Unplaced() []*Pod { return s.unplaced }

// Pods yields every pod.
func (s *Snapshot) Pods() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		// A made-up record comes first, for the pods that have no node.
		for _, n := range append([]*NodeRecord{{Pods: s.unplaced}}, s.Nodes...) {
			for _, p := range n.Pods {
				if !yield(p) {
					return
				}
			}
		}
	}
}
