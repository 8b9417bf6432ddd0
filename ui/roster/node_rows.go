package roster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// Nodes lists, by name, the nodes that exist or were deleted within the window.
// pastOutages, which may be nil, counts the remembered outages that each node had within the window.
// It reuses the rows of the previous list where nothing has changed, since most pods never do.
func Nodes(
	s *watch.Snapshot, window time.Duration, worst WorstFindings, pastOutages map[string]int, previous []*Node,
) []*Node {
	rows := make([]*Node, 0, len(s.Nodes))
	for _, n := range s.Nodes {
		if !existedWithin(s, n, window) {
			continue
		}
		for len(previous) > 0 && previous[0].Name < n.Name { // Both lists are sorted by name.
			previous = previous[1:]
		}
		// The loop above has dropped the earlier names, so previous[0] is now this node's old row, if it had one.
		var row *Node
		if len(previous) > 0 && sameNodeAndPods(previous[0].NodeRecord, n) {
			row = previous[0]
		} else {
			row = newNode(n)
		}
		remembered := pastOutages[n.Name]
		hadOutage := remembered > 0 || sawOutage(s, n, window)
		state := stateOf(s, n, hadOutage)
		weight := stateWeight(n, hadOutage) + findingWeight(worst[watch.NodeRef(n.Name)])
		if row.NodeRecord != n || row.State != state || row.Weight != weight || row.pastOutages != remembered {
			row = new(*row) // Change a copy, since an earlier frame may still show the old row.
			row.NodeRecord = n
			row.State = state
			row.Weight = weight
			row.pastOutages = remembered
		}
		rows = append(rows, row)
	}
	return rows
}

// OneNode is the row of one node. Its weight leaves out its findings.
func OneNode(s *watch.Snapshot, n *watch.NodeRecord, window time.Duration) *Node {
	row := newNode(n)
	hadOutage := sawOutage(s, n, window)
	row.State = stateOf(s, n, hadOutage)
	row.Weight = stateWeight(n, hadOutage)
	return row
}

func existedWithin(s *watch.Snapshot, n *watch.NodeRecord, window time.Duration) bool {
	if n.IsRegistered() {
		return true
	}
	if n.Life != nil && s.Now.Sub(n.Life.To) <= window {
		return true
	}
	return len(n.Transitions) > 0 && s.Now.Sub(n.Since()) <= window
}

// sameNodeAndPods reports whether two records differ at most by a heartbeat or the like.
func sameNodeAndPods(a, b *watch.NodeRecord) bool {
	if a == b {
		return true
	}
	return a.Node != nil && a.Node == b.Node && slices.Equal(a.Pods, b.Pods)
}

// newNode fills in all of a row that depends only on the Node object and its pods. That leaves State and Weight.
func newNode(n *watch.NodeRecord) *Node {
	node := cmp.Or(n.LastKnown(), &watch.Node{})
	row := &Node{
		NodeRecord: n,
		Label:      n.Name,
		Role:       rolesOf(node.Labels),
		Pool:       node.Pool(),
		Zone:       firstLabel(node.Labels, source.ZoneLabels),
		Version:    withoutVendorBuild(node.Kubelet),
		readiness:  n.Readiness(),
		machine:    machineOf(node),
	}
	if n.IsRegistered() {
		row.MaxPods = node.MaxPods
		row.Allocatable = node.Allocatable
		row.GPUs = watch.CountGPUs(node.Devices)
		row.cordoned = node.Unschedulable
		row.tainted = len(node.Taints) > 0
	}
	for _, p := range n.Pods {
		if p.Bound && !p.Ended() {
			row.PodCount++
			row.Requested = row.Requested.Plus(p.Requests)
			row.Limits = row.Limits.Plus(p.Limits)
			if row.GPUs > 0 {
				row.GPUsTaken += watch.CountGPUs(p.SchedulingConstraints().Devices)
			}
		}
	}
	return row
}

// firstLabel returns the value of the first of the keys that has one.
func firstLabel(labels map[string]string, keys []string) string {
	for _, key := range keys {
		if value := labels[key]; value != "" {
			return value
		}
	}
	return ""
}

// rolesOf lists a node's roles, with commas between them.
func rolesOf(labels map[string]string) string {
	roles := strings.Fields(labels["kubernetes.io/role"])
	for key := range labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return strings.Join(slices.Compact(roles), ",")
}

// withoutVendorBuild turns v1.33.1-eks-1 or v1.33.1+k3s1 into v1.33.1.
func withoutVendorBuild(version string) string {
	if i := strings.IndexAny(version, "-+"); i >= 0 {
		return version[:i]
	}
	return version
}

// stateOf is the word in a node's STATE column. Of several that apply, the most serious wins.
func stateOf(s *watch.Snapshot, n *watch.NodeRecord, hadOutage bool) string {
	readiness := n.Readiness()
	switch {
	case readiness == watch.Absent:
		return Deleted
	case readiness != watch.Ready:
		return string(readiness)
	case s.Late(n):
		return Late
	case slices.ContainsFunc(n.Node.Conditions, isPressure):
		return Pressure
	case n.Node.Unschedulable:
		return Cordoned
	case hadOutage:
		return Recovered
	}
	return string(watch.Ready)
}

func isPressure(c watch.Condition) bool {
	return c.Status == "True" && strings.HasSuffix(c.Type, "Pressure")
}

func sawOutage(s *watch.Snapshot, n *watch.NodeRecord, window time.Duration) bool {
	return len(n.Transitions) > 1 && len(n.UnplannedOutages(s.Now.Add(-window))) > 0
}

// A node's Weight is the weight of its state plus the weight of its worst finding.
const (
	cordonedWeight      = 1
	recentTroubleWeight = 2
	downWeight          = 4

	nodeWarningWeight  = 4
	nodeCriticalWeight = 6
)

// stateWeight is how far up the node's state alone moves it in a list that has the worst first.
func stateWeight(n *watch.NodeRecord, hadOutage bool) int {
	readiness := n.Readiness()
	switch {
	case readiness == watch.NotReady, readiness == watch.Unknown:
		return downWeight
	case hadOutage, readiness == watch.Absent && len(n.Transitions) > 0: // Long before we came, many nodes may have left.
		return recentTroubleWeight
	case n.IsRegistered() && n.Node.Unschedulable:
		return cordonedWeight
	}
	return 0
}

func findingWeight(worst finding.Severity) int {
	switch worst {
	case finding.Critical:
		return nodeCriticalWeight
	case finding.Warning:
		return nodeWarningWeight
	}
	return 0
}
