// Package roster lists nodes and DaemonSets as tables have them: with their facts, and searched, sorted and grouped.
package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A Node is a row about one node, or the total of some.
type Node struct {
	// NodeRecord is nil in a total.
	*watch.NodeRecord
	Label                     string
	Role, Pool, Zone, Version string
	PodCount, MaxPods         int // of pods
	Requested, Allocatable    watch.Resources

	// State is its readiness or, if it is Ready, anything else that is worth a word.
	State string
	// Weight puts the worst first. It is 0 for a node that is well.
	Weight  int
	Members []*Node
	records []*watch.NodeRecord // the members'

	// These repeat the record, since a frame asks them of thousands of rows, and each visit to a record misses the cache.
	readiness         watch.Readiness
	cordoned, tainted bool
}

// Readiness is its record's. A total has none.
func (n *Node) Readiness() watch.Readiness { return n.readiness }

// The states beyond readiness.
const (
	Late      = "late"
	Pressure  = "pressure"
	Cordoned  = "cordoned"
	Recovered = "recovered" // from an outage within the window
	Deleted   = "deleted"
)

// poolLabels are those of the clouds, autoscalers and installers, and then the usual ones of one's own.
var poolLabels = []string{
	"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool", "kops.k8s.io/instancegroup",
	"doks.digitalocean.com/node-pool", "lke.linode.com/pool-id", "k8s.scaleway.com/pool-name",
	"worker.gardener.cloud/pool", "hypershift.openshift.io/nodePool", "cluster.x-k8s.io/deployment-name",
	"nodepool", "node-pool", "pool",
}

func firstLabel(labels map[string]string, keys ...string) string {
	for _, key := range keys {
		if value := labels[key]; value != "" {
			return value
		}
	}
	return ""
}

func describe(n *watch.NodeRecord) *Node {
	row, node := &Node{NodeRecord: n, Label: n.Name, readiness: n.Readiness()}, cmp.Or(n.LastKnown(), &watch.Node{})
	row.Pool = firstLabel(node.Labels, poolLabels...)
	row.Zone = firstLabel(node.Labels, source.ZoneLabels...)
	row.Version, _, _ = strings.Cut(strings.Replace(node.Kubelet, "+", "-", 1), "-") // without the vendor's build
	roles := strings.Fields(node.Labels["kubernetes.io/role"])
	for key := range node.Labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	row.Role = strings.Join(slices.Compact(roles), ",")
	if n.Node != nil {
		row.MaxPods, row.Allocatable = node.MaxPods, node.Allocatable
		row.cordoned, row.tainted = node.Unschedulable, len(node.Taints) > 0
	}
	for _, p := range n.Pods {
		if p.Bound && !p.Ended() {
			row.PodCount, row.Requested = row.PodCount+1, add(row.Requested, p.Requests)
		}
	}
	return row
}

func add(a, b watch.Resources) watch.Resources {
	return watch.Resources{CPU: a.CPU + b.CPU, Memory: a.Memory + b.Memory}
}

func stateOf(s *watch.Snapshot, n *watch.NodeRecord, window time.Duration) string {
	switch readiness := n.Readiness(); {
	case readiness == watch.Absent:
		return Deleted
	case readiness != watch.Ready:
		return string(readiness)
	case s.Late(n):
		return Late
	case slices.ContainsFunc(n.Node.Conditions, func(c watch.Condition) bool {
		return c.Status == "True" && strings.HasSuffix(c.Type, "Pressure")
	}):
		return Pressure
	case n.Node.Unschedulable:
		return Cordoned
	case len(n.Transitions) > 1 && len(n.Departures(s.Now.Add(-window))) > 0:
		return Recovered
	}
	return string(watch.Ready)
}

// WorstFindingsOf gives 1 plus the rank of each object's worst finding.
func WorstFindingsOf(findings []*finding.Finding) map[watch.Ref]int {
	worst := map[watch.Ref]int{}
	for _, f := range findings {
		worst[f.Object] = max(worst[f.Object], 1+f.Severity.Rank())
	}
	return worst
}

// Nodes lists, by name, those that exist or were deleted within the window.
// Rows of the last list are reused where nothing has changed, since most pods never do.
func Nodes(s *watch.Snapshot, window time.Duration, worst map[watch.Ref]int, last []*Node) []*Node {
	rows := make([]*Node, 0, len(s.Nodes))
	for _, n := range s.Nodes {
		if n.Node == nil && (len(n.Transitions) == 0 || s.Now.Sub(n.Since()) > window) {
			continue
		}
		for len(last) > 0 && last[0].Name < n.Name {
			last = last[1:]
		}
		var row *Node
		if len(last) > 0 && describedAlike(last[0].NodeRecord, n) {
			row = last[0]
		} else {
			row = describe(n)
		}
		state, weight := stateOf(s, n, window), weigh(s, n, window, worst[watch.NodeRef(n.Name)])
		if row.NodeRecord != n || state != row.State || weight != row.Weight {
			row = new(*row)
			row.NodeRecord, row.State, row.Weight = n, state, weight
		}
		rows = append(rows, row)
	}
	return rows
}

// describedAlike is true when b follows from a by a heartbeat or the like.
func describedAlike(a, b *watch.NodeRecord) bool {
	return a == b || a.Node != nil && a.Node == b.Node && slices.Equal(a.Pods, b.Pods)
}

func weigh(s *watch.Snapshot, n *watch.NodeRecord, window time.Duration, worst int) (weight int) {
	switch state := n.Readiness(); {
	case state == watch.NotReady, state == watch.Unknown:
		weight = 4
	case state == watch.Absent, len(n.Transitions) > 1 && len(n.Departures(s.Now.Add(-window))) > 0:
		weight = 2
	case n.Node.Unschedulable:
		weight = 1
	}
	return weight + words.Either(worst > 1, 2*worst, 0)
}

// WorstFirst returns them in that order, and otherwise as they were.
func WorstFirst(nodes []*Node) []*Node {
	notable := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.Weight == 0 })
	slices.SortStableFunc(notable, func(a, b *Node) int { return b.Weight - a.Weight })
	for _, n := range nodes {
		if n.Weight == 0 {
			notable = append(notable, n)
		}
	}
	return notable
}

// Troubled reports whether it is, or lately was, anything worse than cordoned.
func (n *Node) Troubled() bool { return n.Weight > 1 }

// NodeTotal sums some nodes under a label.
func NodeTotal(label string, members []*Node) *Node {
	total := &Node{Label: label, Members: members, records: make([]*watch.NodeRecord, len(members))}
	for i, n := range members {
		total.records[i] = n.NodeRecord
		total.PodCount, total.MaxPods, total.Weight = total.PodCount+n.PodCount, total.MaxPods+n.MaxPods, max(total.Weight, n.Weight)
		total.Requested, total.Allocatable = add(total.Requested, n.Requested), add(total.Allocatable, n.Allocatable)
	}
	ready, all := total.CountReady()
	total.State = fmt.Sprintf("%d/%d Ready", ready, all)
	return total
}

// CountReady counts a total's members that are so, and all that exist.
func (n *Node) CountReady() (ready, all int) {
	for _, m := range n.Members {
		ready, all = ready+words.Bit(m.Readiness() == watch.Ready), all+words.Bit(m.Readiness() != watch.Absent)
	}
	return ready, all
}

// Records are those of a total's members, or the node's own.
func (n *Node) Records() []*watch.NodeRecord {
	if n.NodeRecord != nil {
		return []*watch.NodeRecord{n.NodeRecord}
	}
	return n.records
}

// Used is what the node last reported, if that is recent.
func (n *Node) Used(now time.Time) (used watch.Resources, known bool) {
	if n.NodeRecord == nil || n.LastSample() == nil || now.Sub(n.LastSample().At) > 10*time.Minute {
		return used, false
	}
	sample := n.LastSample()
	return watch.Resources{CPU: int64(sample.CPU * 1000), Memory: int64(sample.Memory)}, sample.Memory > 0
}

// Taints leaves out those that only repeat its state.
func (n *Node) Taints() (all []string) {
	if !n.tainted {
		return nil
	}
	for _, t := range n.Node.Taints {
		if !slices.Contains([]string{corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable},
			t.Key) {
			all = append(all, t.ToString())
		}
	}
	return all
}

// Cordon says who cordoned it and when, as far as that is known.
func (n *Node) Cordon() (by string, at time.Time, cordoned bool) {
	if !n.cordoned {
		return "", at, false
	}
	return n.Node.Cordoner, n.CordonedAt(), true
}
