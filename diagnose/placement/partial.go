package placement

import (
	"slices"

	"kubevitals/watch"
)

// A dump may hold only some of a DaemonSet's nodes and pods, so a node without a pod need not be in trouble. New calls
// survey to work out what is missing, and such nodes then get the state NotInDump. Desired, Current and Ready are the
// counts in the DaemonSet's status. A target is a node on which the pod should run.

// gaps describes what a dump lacks of a DaemonSet's nodes and pods. It is zero for a live cluster.
type gaps struct {
	// objectsIncomplete is set if the template or a node is not whole. A pod then proves that its node is a target.
	objectsIncomplete bool
	// These are set if the dump may have left out some of the DaemonSet's ready pods, or some of its pods in any state.
	mayLackReadyPods, mayLackPods bool
	// readyPods counts the DaemonSet's ready pods. The status alone is not enough, since an old controller stops counting
	// while it fails to create a pod.
	readyPods int
	// pendingByNode holds, by node, the Pending pods that name no node and were matched to a node by elimination.
	pendingByNode map[string]*watch.Pod
}

// survey fills in the gaps, by comparing what a dump holds with the DaemonSet's own counts.
// pods holds each node's pod. survey adds to it the Pending pods that it can match to a node by elimination.
func (t *Table) survey(pods map[string]*watch.Pod) {
	s := t.snapshot
	complete := t.hasCompleteObjects()
	withPod, podless := t.surveyNodes(pods)
	pending, elsewhere := t.podsWithoutNode(pods)

	targets := withPod + len(podless)
	countConfirmed := t.agreesWithDesired(targets)
	if complete && targets >= t.Desired {
		countConfirmed = true
		elsewhere = nil // these pods belong to deleted nodes
	}
	// As many Pending pods as target nodes without a pod means that each of those pods is meant for one of those nodes.
	if countConfirmed && len(pending) == len(podless) && len(elsewhere) == 0 {
		t.dump.pendingByNode = map[string]*watch.Pod{}
		for i, node := range podless {
			t.dump.pendingByNode[node] = pending[i]
			pods[node] = pending[i]
		}
		pending = nil
	}

	ready := t.readyPods()
	lacksPods := len(t.Pods) < t.Current
	lacksReadyPods := ready < t.Ready && (lacksPods || !s.HasData(watch.Pods))
	// Refusal is the API server's refusal to create the DaemonSet's pods. It would explain why there are none.
	podsUnknown := !s.HasData(watch.Pods) && t.Refusal == nil
	t.dump.objectsIncomplete = !complete
	t.dump.readyPods = max(ready, t.Ready)
	t.dump.mayLackReadyPods = !countConfirmed || lacksReadyPods || len(elsewhere) > 0
	t.dump.mayLackPods = lacksPods || len(pending) > 0 || podsUnknown
	t.Partial = t.dump.mayLackReadyPods || (t.dump.mayLackPods && len(podless) > 0)

	// An unwell pod whose node the dump lacks gets a Loose row, and is examined with an empty record for its node.
	for _, p := range slices.Concat(elsewhere, pending) {
		if !p.Ready || p.Ended() {
			row := Row{Node: p.Node, Pod: p}
			t.examinePod(&watch.NodeRecord{}, &row)
			t.Loose = append(t.Loose, row)
		}
	}
}

// hasCompleteObjects reports whether the dump has the DaemonSet in full, and no node only as a row of a table.
func (t *Table) hasCompleteObjects() bool {
	for n := range t.snapshot.Registered() {
		if n.FromTableRow() {
			return false
		}
	}
	return t.snapshot.HasData(watch.Nodes) && t.Form == watch.Whole
}

// surveyNodes counts the nodes that have a pod of the DaemonSet, and names the target nodes that have none.
func (t *Table) surveyNodes(pods map[string]*watch.Pod) (withPod int, podless []string) {
	for n := range t.snapshot.Registered() {
		if pods[n.Name] != nil {
			withPod++
			continue
		}
		_, barred := t.untolerated(n.Node, nil /* pod */)
		if t.selects(n.Node) && !barred {
			podless = append(podless, n.Name)
		}
	}
	return withPod, podless
}

// podsWithoutNode returns the Pending pods that name no node, and the pods whose node the dump does not show.
func (t *Table) podsWithoutNode(pods map[string]*watch.Pod) (pending, elsewhere []*watch.Pod) {
	for _, p := range t.Pods {
		switch {
		case p.Node == "" && !p.Bound:
			pending = append(pending, p)
		case p.Node == "":
			elsewhere = append(elsewhere, p)
		case !t.snapshot.Node(p.Node).IsRegistered() && pods[p.Node] == p:
			elsewhere = append(elsewhere, p)
		}
	}
	return pending, elsewhere
}

// agreesWithDesired reports whether the DaemonSet's status confirms the number of target nodes found in the dump.
func (t *Table) agreesWithDesired(targets int) bool {
	s := t.snapshot
	// An Implied DaemonSet is known only from its pods or events, so its Desired is our own count.
	if t.Form == watch.Implied || !s.HasData(watch.Nodes) || targets != t.Desired {
		return false
	}
	// kubectl's table of nodes has no labels, so finding no target among its rows confirms nothing.
	return t.Desired > 0 || !slices.ContainsFunc(s.Nodes, (*watch.NodeRecord).FromTableRow)
}

func (t *Table) readyPods() (count int) {
	for _, p := range t.Pods {
		if p.Ready {
			count++
		}
	}
	return count
}

// known reports whether we have the node's labels and resources.
func known(n *watch.NodeRecord) bool { return n.IsRegistered() && !n.FromTableRow() }

// Whole reports whether the table can be trusted while pods and events are still loading: nothing that has yet to load
// could change a row.
func (t *Table) Whole() bool {
	if t.readyPods() < t.Ready && len(t.Pods) < t.Current { // the pods have changed since they were listed
		return false
	}
	confirmed := map[State]bool{}
	for _, row := range t.Troubles {
		if t.awaitsMore(row, confirmed) {
			return false
		}
		confirmed[row.State] = confirmed[row.State] || !t.awaitsPodsOf(row.Node)
	}
	return true
}

// awaitsMore reports whether what has yet to load could change the row. confirmed has the states that the pods of
// an earlier row's node have borne out.
func (t *Table) awaitsMore(row Row, confirmed map[State]bool) bool {
	s := t.snapshot
	// An event may yet tell why the pod is missing, or does not start.
	if (row.Pod == nil || row.State == Starting) && s.Loading(watch.Events) {
		return true
	}
	if !t.awaitsPodsOf(row.Node) {
		return false
	}
	switch row.State {
	case Missing: // An old controller holds back a pod that does not fit.
		return s.Server.Minor < 12
	case Full, PortTaken: // The scheduler's word will do, once a node's pods have borne it out.
		return !confirmed[row.State]
	}
	return row.State == Unschedulable || row.State == Failed
}

// awaitsPodsOf reports whether the node's pods have yet to load.
func (t *Table) awaitsPodsOf(node string) bool {
	_, loaded := t.snapshot.PodsAsOf(watch.NodeRef(node))
	return !loaded
}
