// Package upgrade tells how far the upgrade or the replacement of each pool's nodes has come, whoever drives it.
//
// Kubernetes records no upgrade. A node is new if it has the pool's latest software or, where all have the same, if it
// joined after the first of the others was closed.
package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Pool is the progress of one pool. Each node that exists is in one of its lists.
type Pool struct {
	Name string
	// From and To say what differs between the old nodes and the new. They are empty if nothing does.
	From, To string
	// Old nodes are still in service, and Draining ones are closed. Joining nodes are new, and not Ready yet.
	Old, Draining, Joining, New []*watch.NodeRecord
	// Stuck are the old nodes that something holds.
	Stuck []Hold
	// Gone counts the nodes that were removed within the last hour.
	Gone int
	// Pace is the usual time from one new node to the next, or zero. Last is when the last one came.
	Pace time.Duration
	Last time.Time
	// Holds say what holds up the whole pool.
	Holds []string
}

// Left counts the nodes that are still to be done.
func (p *Pool) Left() int { return len(p.Old) + len(p.Draining) + len(p.Stuck) }

// Done reports whether every node is new, and Ready.
func (p *Pool) Done() bool { return p.Left()+len(p.Joining) == 0 }

// IsUnderWay reports whether anything shows that someone is at work on it, and not only that its nodes differ.
func (p *Pool) IsUnderWay(now time.Time) bool {
	isClosed := func(h Hold) bool { return h.Node.Node.CordonedOrRemoving() }
	return len(p.Draining) > 0 || slices.ContainsFunc(p.Stuck, isClosed) || now.Sub(p.Last) < facts.Recent
}

// Pools lists the pools that have old and new nodes, or have just had, by name.
func Pools(v *facts.View) []*Pool {
	members := map[string][]*watch.NodeRecord{}
	for _, n := range v.Nodes {
		if node := n.LastKnown(); node != nil && !n.FromTableRow() {
			name := nameOf(node)
			members[name] = append(members[name], n)
		}
	}
	var pools []*Pool
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if p := poolOf(v, name, members[name]); p != nil {
			pools = append(pools, p)
		}
	}
	return pools
}

// nameOf names the node's pool. Each system and architecture in a pool has software of its own, and so counts as a
// pool.
func nameOf(n *watch.Node) string {
	name := cmp.Or(n.Pool(), words.Either(watch.IsControlPlane(n.Labels), "control plane", "workers"))
	for _, kind := range []string{n.Labels[corev1.LabelOSStable], n.Labels[corev1.LabelArchStable]} {
		if !slices.Contains([]string{"", "linux", "amd64"}, kind) {
			name += " " + kind
		}
	}
	return name
}

// A build is the software of a node.
type build struct{ kubelet, system, kernel, runtime string }

func buildOf(n *watch.Node) build { return build{n.Kubelet, n.OS, n.Kernel, n.Runtime} }

// against returns the first part in which the builds differ, of each.
func (b build) against(other build) (own, others string) {
	for _, part := range [][2]string{
		{b.kubelet, other.kubelet}, {b.system, other.system}, {b.kernel, other.kernel}, {b.runtime, other.runtime},
	} {
		if part[0] != part[1] {
			return part[0], part[1]
		}
	}
	return "", ""
}

// lastUpgrade returns the last change of the node's software that we saw, if any.
func lastUpgrade(n *watch.NodeRecord) (watch.NodeChange, bool) {
	for _, c := range slices.Backward(n.Changes) {
		if c.Kind == watch.Upgraded {
			return c, true
		}
	}
	return watch.NodeChange{}, false
}

// renewedAt is when the node got its software: when we saw that change, or it last booted, or else when it joined.
func renewedAt(n *watch.NodeRecord) time.Time {
	if c, seen := lastUpgrade(n); seen {
		return c.At
	}
	return facts.Latest(n.LastKnown().Created, n.Booted())
}

// latestBuild is that of the highest kubelet and then kernel, and among those of the node that got its software last.
func latestBuild(nodes []*watch.NodeRecord) build {
	renewed := map[build]time.Time{}
	for _, n := range nodes {
		own := buildOf(n.LastKnown())
		renewed[own] = facts.Latest(renewed[own], renewedAt(n))
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(renewed)), func(a, b build) int {
		return cmp.Or(compareVersions(a.kubelet, b.kubelet), compareVersions(a.kernel, b.kernel),
			renewed[a].Compare(renewed[b]), cmp.Compare(a.against(b)))
	})
}

// compareVersions is 0 for what is no version.
func compareVersions(a, b string) int {
	parsed, err := version.ParseGeneric(a)
	if err != nil {
		return 0
	}
	order, _ := parsed.Compare(b)
	return order
}

// poolOf returns nil for a pool whose nodes are all alike, and of which none is being replaced.
func poolOf(v *facts.View, name string, nodes []*watch.NodeRecord) *Pool {
	p := &Pool{Name: name}
	latest := latestBuild(nodes)
	for _, n := range nodes {
		if own := buildOf(n.LastKnown()); own != latest {
			p.From, p.To = own.against(latest)
		} else if c, seen := lastUpgrade(n); seen && p.To == "" && v.Age(c.At) < facts.Recent {
			p.From, p.To = c.Old, c.New
		}
	}
	isNew := func(n *watch.NodeRecord) bool { return buildOf(n.Node) == latest }
	if p.To == "" {
		began := replacementStart(v, nodes)
		if began.IsZero() {
			return nil
		}
		isNew = func(n *watch.NodeRecord) bool { return !n.Node.Created.Before(began) }
	}
	var arrivals []time.Time
	for _, n := range nodes {
		switch {
		case !n.IsRegistered():
			p.Gone++
		case isNew(n) && n.Readiness() != watch.Ready && v.Age(renewedAt(n)) < facts.Recent:
			p.Joining = append(p.Joining, n)
		case isNew(n):
			p.New = append(p.New, n)
			arrivals = append(arrivals, renewedAt(n))
		default:
			p.addOld(v, n)
		}
	}
	if len(p.New)+len(p.Joining)+p.Left() == 0 {
		return nil
	}
	p.notePace(arrivals)
	p.Holds = poolHolds(v, p)
	return p
}

func (p *Pool) addOld(v *facts.View, n *watch.NodeRecord) {
	switch why := whyHeld(v, n); {
	case why != "":
		p.Stuck = append(p.Stuck, Hold{Node: n, Why: why})
	case n.Node.CordonedOrRemoving():
		p.Draining = append(p.Draining, n)
	default:
		p.Old = append(p.Old, n)
	}
}

// replacementStart returns the time from which a pool's nodes count as new, where all have the same software. It is
// zero unless a node has been closed within the hour, and another has joined about then.
func replacementStart(v *facts.View, nodes []*watch.NodeRecord) time.Time {
	var firstClosed, youngestClosed time.Time
	for _, n := range nodes {
		last := n.LastKnown()
		closed := cmp.Or(n.LastChanged(watch.Cordoned, ""), last.Cordoned)
		if taint := last.RemovalTaint(); taint != nil && n.IsRegistered() {
			closed = cmp.Or(closed, n.TaintedAt(*taint))
		}
		if last.CordonedOrRemoving() && v.Age(closed) < facts.Recent {
			firstClosed = facts.Earliest(cmp.Or(firstClosed, closed), closed)
			youngestClosed = facts.Latest(youngestClosed, last.Created)
		}
	}
	if firstClosed.IsZero() {
		return time.Time{}
	}
	// A surge adds the first new node before it closes an old one.
	began := facts.Latest(firstClosed.Add(-facts.JoinPatience), youngestClosed.Add(time.Second))
	aboutThen := watch.Span{From: began, To: firstClosed.Add(facts.Window)}
	isSuccessor := func(n *watch.NodeRecord) bool { return n.IsRegistered() && aboutThen.Contains(n.Node.Created) }
	if !slices.ContainsFunc(nodes, isSuccessor) {
		return time.Time{}
	}
	return began
}

// notePace works out the pace from the new nodes that came with no long pause up to the last.
func (p *Pool) notePace(arrivals []time.Time) {
	if len(arrivals) == 0 {
		return
	}
	slices.SortFunc(arrivals, time.Time.Compare)
	last := len(arrivals) - 1
	first := last
	for first > 0 && arrivals[first].Sub(arrivals[first-1]) < facts.Recent {
		first--
	}
	p.Last = arrivals[last]
	if first < last {
		p.Pace = arrivals[last].Sub(arrivals[first]) / time.Duration(last-first)
	}
}
