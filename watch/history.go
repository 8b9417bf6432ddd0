package watch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// The limits on history. A record that has reached one shows less than the
// window asked for; for transitions, it says so in its TransitionsDropped field.
const (
	maxTransitions = 200 // per node
	maxBeats       = 90  // per node
	maxSamples     = 120 // per node
	maxCalls       = 6   // readings of a kubelet's metrics, per node
	maxEvents      = 40  // per node and per DaemonSet
	maxChanges     = 20  // of identity, labels or template, per object
	maxEnded       = 50  // pods, per DaemonSet
	maxDeparted    = 250 // pods, per cordoned node
	maxBuckets     = 720 // of churn: an hour
	maxReversals   = 200
	maxWarnings    = 2000 // the latest for each daemon pod
	maxEarly       = 500  // warnings that may have overtaken their pod
	maxGaps        = 200
	maxFixes       = 100
	// keepGone is how long a deleted node or DaemonSet stays on record.
	keepGone = time.Hour
)

// DescribeLimits describes the limits on history for a person.
func DescribeLimits() string {
	return fmt.Sprintf("%d transitions, %d heartbeats, %d samples and %d events for each node; "+
		"an hour of churn and %d ended pods for each DaemonSet",
		maxTransitions, maxBeats, maxSamples, maxEvents, maxEnded)
}

// A History folds observations into records. It is not safe for concurrent use;
// its snapshots are.
//
// Snapshots share memory with the History. That is safe because a record is copied
// before its first change after a snapshot, and its slices are only ever
// appended to or replaced.
type History struct {
	next  Snapshot // the next snapshot, without its sorted records
	epoch uint64   // counts snapshots; a record that was copied in this epoch is in no snapshot yet

	nodes         map[string]*NodeRecord
	daemonSets    map[Ref]*DaemonSetRecord
	pods          map[string]*Pod // by UID
	nodeOrder     []string        // sorted names; nil when out of date
	touched       []*NodeRecord   // the records that changed since the last snapshot
	swept         time.Time       // when old records were last removed
	signals       map[signalKey]*Signal
	earlyWarnings []*Event // warnings about pods that we do not know, or not yet

	// unlisted holds, during a list, the keys that it has yet to confirm.
	unlisted map[Stream]sets.Set[string]
	writes   writeCounter
	grace    graceClues
}

// NewHistory returns a history in which every stream is loading.
func NewHistory() *History {
	h := &History{
		nodes:      map[string]*NodeRecord{},
		daemonSets: map[Ref]*DaemonSetRecord{},
		pods:       map[string]*Pod{},
		signals:    map[signalKey]*Signal{},
		unlisted:   map[Stream]sets.Set[string]{},
		epoch:      1,
	}
	h.next.Streams = map[Stream]Status{}
	h.next.Namespaces = map[string]*Namespace{}
	h.next.Warnings = map[string]*Event{}
	h.next.Optional = map[Stream]*Optional{}
	h.next.CSRs = map[string]*CSR{}
	for _, s := range Streams() {
		h.next.Streams[s] = Status{Stream: s, State: Loading}
	}
	return h
}

// Apply takes the next observation.
func (h *History) Apply(o Observation) {
	switch {
	case o.Lease != nil:
		h.applyLease(o)
	case o.Pod != nil:
		h.applyPod(o)
	case o.Node != nil:
		h.applyNode(o)
	case o.DaemonSet != nil:
		h.applyDaemonSet(o)
	case o.Event != nil:
		h.applyEvent(o)
	case o.Namespace != nil:
		h.confirmListed(Namespaces, o.Namespace.Name)
		setOrDelete(h.next.Namespaces, o.Namespace.Name, o.Namespace, o.Op == Deleted)
		h.next.PlacementVersion++
	case o.CSR != nil:
		h.confirmListed(CSRs, o.CSR.Name)
		setOrDelete(h.next.CSRs, o.CSR.Name, o.CSR, o.Op == Deleted || o.CSR.Node == "")
	case o.Item != nil:
		h.applyItem(o)
	case o.ListStart != "":
		h.startList(o.ListStart)
	case o.ListEnd != "":
		h.endList(o.ListEnd, o.At)
	case o.Preview != nil:
		h.applyPreview(o.Preview)
	case o.Alive:
		h.next.Heard = o.At
		h.next.Backlog = 0
	case o.Status != nil:
		h.applyStatus(*o.Status, o.At)
	case o.Server != nil:
		h.next.Server = *o.Server
		h.next.PlacementVersion++
		if h.next.Began.IsZero() {
			h.next.Began = o.At
		}
	case o.Log != nil:
		h.applyLog(o.Log)
	case o.Crash != nil:
		h.applyCrash(o.Crash)
	case o.Sample != nil:
		h.applySample(o.Sample)
	case o.Probe != nil:
		h.applyProbe(o.Probe)
	case o.KubeletRequests != nil:
		h.applyCalls(o.KubeletRequests)
	case o.Vitals != nil:
		h.applyVitals(o.Vitals)
	case o.Stacks != nil:
		h.applyStacks(o.Stacks)
	case o.Exam != nil:
		h.applyExam(o.Exam)
	case o.Health != nil:
		h.applyHealth(*o.Health)
	case o.Metrics != nil:
		h.next.Metrics = *o.Metrics
	case o.Fix != nil:
		h.next.Fixes = appendBounded(h.next.Fixes, *o.Fix, maxFixes)
	case o.Past != nil:
		h.applyPast(o.Past)
	case o.Recollection != nil:
		h.applyRecollection(o.Recollection)
	case o.DiskOutlook != nil:
		h.next.DiskOutlook = *o.DiskOutlook
	}
}

// Snapshot returns the state at now. Its cost follows the number of nodes and
// what changed, never the number of pods.
func (h *History) Snapshot(now time.Time) *Snapshot {
	if now.Sub(h.swept) > time.Minute {
		h.removeOldRecords(now)
	}
	h.next.Nodes = h.sortedNodes()
	h.next.Grace = h.grace.bestGrace(h.next.Server)
	if h.next.Signals == nil {
		h.next.Signals = h.sortedSignals()
	}
	s := h.next
	s.Now = now
	s.PodCount = len(h.pods)
	s.Streams = maps.Clone(s.Streams)
	s.Namespaces = maps.Clone(s.Namespaces)
	s.Warnings = maps.Clone(s.Warnings)
	s.CSRs = maps.Clone(s.CSRs)
	s.Optional = maps.Clone(s.Optional)
	s.Traffic = h.writes.traffic(now, s.Streams[Pods].Since)
	for _, d := range h.daemonSets {
		if d.DaemonSet != nil {
			s.DaemonSets = append(s.DaemonSets, d)
		}
	}
	slices.SortFunc(s.DaemonSets, func(a, b *DaemonSetRecord) int { return compareRefs(a.Ref(), b.Ref()) })
	// The record with the empty name holds the pods that have no node.
	if n := h.nodes[""]; n != nil {
		s.unplaced = n.Pods
	}
	h.epoch++
	return &s
}

// sortedNodes returns the records by name. It sorts only if a name has come or gone. Otherwise it puts the changed
// records into a copy of the last snapshot's list.
func (h *History) sortedNodes() []*NodeRecord {
	touched := h.touched
	h.touched = nil
	if h.nodeOrder == nil {
		h.nodeOrder = slices.DeleteFunc(slices.Sorted(maps.Keys(h.nodes)), func(name string) bool { return name == "" })
		h.next.nodeIndex = make(map[string]int, len(h.nodeOrder))
		sorted := make([]*NodeRecord, len(h.nodeOrder))
		for i, name := range h.nodeOrder {
			h.next.nodeIndex[name] = i
			sorted[i] = h.nodes[name]
		}
		return sorted
	}
	sorted := slices.Clone(h.next.Nodes)
	for _, n := range touched {
		if i, ok := h.next.nodeIndex[n.Name]; ok {
			sorted[i] = n
		}
	}
	return sorted
}

// removeOldRecords forgets records whose object has long been gone.
func (h *History) removeOldRecords(now time.Time) {
	h.swept = now
	if h.next.HasData(Pods) {
		maps.DeleteFunc(h.next.Warnings, func(uid string, _ *Event) bool {
			return h.pods[uid] == nil || h.pods[uid].OwnerKind != KindDaemonSet
		})
	}
	for name, n := range h.nodes {
		empty := n.Node == nil && n.Lease == nil && len(n.Pods) == 0
		isRemembered := n.Life != nil && now.Sub(n.Life.To) < MaxLookBack
		if empty && !isRemembered && now.Sub(n.lastActive) > keepGone && h.next.Covers().WatchedOverTime {
			delete(h.nodes, name)
			h.nodeOrder = nil
		}
	}
	for ref, d := range h.daemonSets {
		if d.DaemonSet == nil && len(d.Pods) == 0 && now.Sub(d.lastActive) > keepGone {
			delete(h.daemonSets, ref)
			continue
		}
		for name := range d.ByNode {
			if h.nodes[name] == nil {
				delete(h.editDaemonSet(ref).ByNode, name)
			}
		}
	}
}

// appendBounded appends v and forgets the oldest beyond limit. It never writes to an
// element that a snapshot can see.
func appendBounded[T any](s []T, v T, limit int) []T {
	if len(s) >= limit {
		s = s[len(s)-limit+1:]
	}
	if len(s) == cap(s) {
		// Doubling would waste megabytes across 5,000 nodes.
		s = append(make([]T, 0, len(s)+len(s)/4+2), s...)
	}
	return append(s, v)
}

func setOrDelete[K comparable, V any](m map[K]V, key K, v V, remove bool) {
	if remove {
		delete(m, key)
	} else {
		m[key] = v
	}
}
