package roster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Node is a row about one node, or the total of several.
type Node struct {
	// NodeRecord is nil in a total.
	*watch.NodeRecord
	// Label is the node's name, or the name of a total's group.
	Label                     string
	Role, Pool, Zone, Version string
	PodCount, MaxPods         int
	Requested, Allocatable    watch.Resources
	// Limits adds up those of its pods. GPUsTaken counts the GPUs that they request.
	Limits          watch.Resources
	GPUs, GPUsTaken int64

	// State is the node's readiness or, for a Ready node, one of the states below if any applies.
	// In a total, it counts the members that are Ready.
	State string
	// Weight sorts the worst first. It is 0 for a node that is well.
	Weight int
	// Members are the nodes of a total, and memberRecords are their records.
	Members       []*Node
	memberRecords []*watch.NodeRecord

	// These fields repeat the record. A frame reads them for thousands of rows, and each visit to a record would miss
	// the processor's cache.
	readiness         watch.Readiness
	cordoned, tainted bool
	machine           machine
	// pastOutages counts its outages within the window from before we came.
	pastOutages int
}

// The states of a node, besides its readiness.
const (
	Late      = "late"
	Pressure  = "pressure"
	Cordoned  = "cordoned"
	Recovered = "recovered" // from an outage within the window
	Deleted   = "deleted"
)

// IsTotal reports whether the row sums several nodes.
func (n *Node) IsTotal() bool { return n.NodeRecord == nil }

// Readiness is the readiness of the node's record. A total has none.
func (n *Node) Readiness() watch.Readiness { return n.readiness }

// Troubled reports whether the node is, or lately was, anything worse than cordoned.
func (n *Node) Troubled() bool { return n.Weight > cordonedWeight }

// Records returns the records of a total's members, or else the node's own record.
func (n *Node) Records() []*watch.NodeRecord {
	if n.IsTotal() {
		return n.memberRecords
	}
	return []*watch.NodeRecord{n.NodeRecord}
}

// maxSampleAge is how long a node's statistics count as its present use.
const maxSampleAge = 10 * time.Minute

// Used returns the CPU and memory in use as the node last reported them, if that was recently.
func (n *Node) Used(now time.Time) (used watch.Resources, known bool) {
	if n.IsTotal() {
		return watch.Resources{}, false
	}
	sample := n.LastSample()
	if sample == nil || now.Sub(sample.At) > maxSampleAge {
		return watch.Resources{}, false
	}
	return sample.Resources(), sample.Memory > 0
}

// stateTaints are the taints that only repeat a node's state.
var stateTaints = []string{corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}

// Taints lists the node's taints, except for stateTaints.
func (n *Node) Taints() []string {
	if !n.tainted {
		return nil
	}
	var taints []string
	for _, t := range n.Node.Taints {
		if !slices.Contains(stateTaints, t.Key) {
			taints = append(taints, t.ToString())
		}
	}
	return taints
}

// Cordon says who cordoned the node and when, as far as that is known.
func (n *Node) Cordon() (by string, at time.Time, cordoned bool) {
	if !n.cordoned {
		return "", time.Time{}, false
	}
	return n.Node.Cordoner, n.CordonedAt(), true
}

// CordonText is "3h ago by kubectl (the reason)", or as much of that as is known. The node must be cordoned.
func CordonText(n *watch.NodeRecord, now time.Time) string {
	var parts []string
	if at := n.CordonedAt(); !at.IsZero() {
		parts = append(parts, words.Duration(now.Sub(at))+" ago")
	}
	if by := n.Node.Cordoner; by != "" {
		parts = append(parts, "by "+by)
	}
	if reason := n.Node.CordonReason; reason != "" {
		parts = append(parts, "("+reason+")")
	}
	return strings.Join(parts, " ")
}

// Outages counts the unplanned departures from Ready since a time, of the node or of a total's members.
func (n *Node) Outages(since time.Time) int {
	if !n.IsTotal() {
		if !n.Troubled() {
			return 0 // It has had no outage, so its record need not be read.
		}
		return n.countOutages(since)
	}
	count := 0
	for _, member := range n.Members {
		count += member.Outages(since)
	}
	return count
}

// countOutages adds the outages that we saw to the earlier ones, of which the node's events may tell only a part.
func (n *Node) countOutages(since time.Time) int {
	var seen, earlier int
	for _, left := range n.UnplannedOutages(since) {
		if left.Reconstructed {
			earlier++
		} else {
			seen++
		}
	}
	return seen + max(earlier, n.pastOutages)
}

// NodeTotal sums some nodes under a label.
func NodeTotal(label string, members []*Node) *Node {
	total := &Node{Label: label, Members: members, memberRecords: make([]*watch.NodeRecord, len(members))}
	for i, n := range members {
		total.memberRecords[i] = n.NodeRecord
		total.PodCount += n.PodCount
		total.MaxPods += n.MaxPods
		total.Weight = max(total.Weight, n.Weight)
		total.Requested = total.Requested.Plus(n.Requested)
		total.Limits = total.Limits.Plus(n.Limits)
		total.Allocatable = total.Allocatable.Plus(n.Allocatable)
		total.GPUs += n.GPUs
		total.GPUsTaken += n.GPUsTaken
	}
	ready, existing := total.CountReady()
	total.State = fmt.Sprintf("%d/%d Ready", ready, existing)
	return total
}

// CountReady counts the members of a total that are Ready, and the members that have not been deleted.
func (n *Node) CountReady() (ready, existing int) {
	for _, member := range n.Members {
		if member.Readiness() == watch.Ready {
			ready++
		}
		if member.Readiness() != watch.Absent {
			existing++
		}
	}
	return ready, existing
}

// PlaceTotals returns a total for each zone or, if all nodes are in one zone, for each pool.
// It returns nil if all nodes are in one pool too.
func PlaceTotals(nodes []*Node) []*Node {
	groups := zoneColumn.Group(nodes)
	if len(groups) < 2 {
		groups = poolColumn.Group(nodes)
	}
	if len(groups) < 2 {
		return nil
	}
	var totals []*Node
	for _, g := range groups {
		totals = append(totals, NodeTotal(g.Label, g.Rows))
	}
	return totals
}

// WorstFirst returns a copy of the nodes, sorted by weight. Nodes of equal weight keep their order.
func WorstFirst(nodes []*Node) []*Node {
	// Nearly all nodes weigh nothing, so only the others go through the sort.
	sorted := make([]*Node, 0, len(nodes))
	for _, n := range nodes {
		if n.Weight > 0 {
			sorted = append(sorted, n)
		}
	}
	slices.SortStableFunc(sorted, func(a, b *Node) int { return b.Weight - a.Weight })
	for _, n := range nodes {
		if n.Weight == 0 {
			sorted = append(sorted, n)
		}
	}
	return sorted
}
