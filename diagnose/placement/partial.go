package placement

import (
	"slices"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// gaps says how far a dump's objects bear out a DaemonSet's placement. A live cluster has none.
type gaps struct {
	// loosely is set if the template or a node is not whole, so that a pod outweighs what they say.
	loosely bool
	// Of a target that has no pod in the dump: mayRun means that it may have a ready one, and mayExist any.
	mayRun, mayExist bool
	// ready counts its ready pods. An old controller does not, while it fails to create one.
	ready int
	// paired holds the pending pods whose nodes follow from there being no other.
	paired map[string]*watch.Pod
}

// survey compares what a dump holds with the DaemonSet's own counts. It completes pods, which is by node.
func (t *Table) survey(pods map[string]*watch.Pod) {
	s := t.snapshot
	var bare []string
	placed, whole := 0, s.Has(watch.Nodes) && t.Form == watch.Whole
	for n := range s.Registered() {
		whole = whole && !n.Tabled()
		if _, barred := t.untolerated(n.Node, nil); pods[n.Name] != nil {
			placed++
		} else if t.selects(n.Node) && !barred {
			bare = append(bare, n.Name)
		}
	}
	var pending, elsewhere []*watch.Pod
	for _, p := range t.Pods {
		switch n := s.Node(p.Node); {
		case p.Node == "" && !p.Bound:
			pending = append(pending, p)
		case p.Node == "" || n.Node == nil && pods[p.Node] == p:
			elsewhere = append(elsewhere, p)
		}
	}
	targets, ready := placed+len(bare), t.readyPods()
	agrees := t.Form != watch.Implied && s.Has(watch.Nodes) && targets == t.Desired &&
		(t.Desired > 0 || !slices.ContainsFunc(s.Nodes, (*watch.NodeRecord).Tabled))
	if whole && targets >= t.Desired {
		agrees, elsewhere = true, nil // those are of deleted nodes
	}
	if agrees && len(pending) == len(bare) && len(elsewhere) == 0 {
		t.paired = map[string]*watch.Pod{}
		for i, node := range bare {
			t.paired[node], pods[node] = pending[i], pending[i]
		}
		pending = nil
	}
	t.loosely, t.ready = !whole, max(ready, t.Ready)
	lacksReadyPods := ready < t.Ready && (len(t.Pods) < t.Current || !s.Has(watch.Pods))
	t.mayRun = !agrees || lacksReadyPods || len(elsewhere) > 0
	t.mayExist = len(t.Pods) < t.Current || len(pending) > 0 || !s.Has(watch.Pods) && t.Refusal == nil
	t.Partial = !agrees || t.mayRun || t.mayExist && len(bare) > 0
	for _, p := range slices.Concat(elsewhere, pending) {
		if !p.Ready || p.Ended() {
			row := Row{Node: p.Node, Pod: p}
			t.examinePod(&watch.NodeRecord{}, &row)
			t.Loose = append(t.Loose, row)
		}
	}
}

func (t *Table) readyPods() (count int) {
	for _, p := range t.Pods {
		count += words.Bit(p.Ready)
	}
	return count
}

// known reports whether we have the node's labels and resources.
func known(n *watch.NodeRecord) bool { return n.Node != nil && !n.Tabled() }

// Whole reports whether the verdicts would stand with every pod and warning loaded.
func (t *Table) Whole() bool {
	s := t.snapshot
	if t.readyPods() < t.Ready && len(t.Pods) < t.Current { // they have changed since they were listed
		return false
	}
	return !slices.ContainsFunc(t.Troubles, func(row Row) bool {
		_, hasNode := s.PodsAsOf(watch.NodeRef(row.Node))
		switch {
		case row.Pod == nil && s.Loading(watch.Events), row.State == Starting && s.Loading(watch.Events):
			return true
		case row.State == Missing: // an old controller holds back a pod that does not fit
			return !hasNode && s.Server.Minor < 12
		}
		return !hasNode && slices.Contains([]State{Full, PortTaken, Unschedulable, Failed}, row.State)
	})
}
