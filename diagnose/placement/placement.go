// Package placement works out where a DaemonSet's pod runs, and why not elsewhere.
//
// A [Table] gives one [Row] for each node. For each node it makes the checks of the DaemonSet controller,
// admission, the scheduler and the kubelet, in that order. It reasons from the objects rather than from messages,
// because the scheduler's message counts all nodes, while a daemon pod can run on only one.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// State is the first thing that keeps the pod from running on a node, if any.
type State string

// Runs, NotSelected and Tainted are as intended, NotInDump occurs only in a dump, and the other states are trouble.
// The names appear in the output of "why".
const (
	Runs        State = "runs"
	NotSelected State = "not-selected"
	Tainted     State = "tainted"
	NotInDump   State = "not-in-dump"

	NodeDown      State = "node-down"
	Conflict      State = "selector-conflict"
	Refused       State = "refused"
	Full          State = "node-full"
	PortTaken     State = "port-taken"
	Unschedulable State = "unschedulable"
	Evicted       State = "evicted"
	Failed        State = "failed"
	NoImage       State = "no-image"
	Crashing      State = "crashing"
	Starting      State = "starting"
	Terminating   State = "terminating"
	Missing       State = "missing"
)

// Trouble reports whether the pod ought to run on the node and does not.
func (s State) Trouble() bool { return s != Runs && s != NotSelected && s != Tainted && s != NotInDump }

// A Row is the verdict on one node.
type Row struct {
	Node   string
	State  State
	Reason string
	// Pod is the DaemonSet's newest pod on the node, or else the last pod that failed there, or nil.
	Pod *watch.Pod
	// Container names the container that keeps exiting, if the state is Crashing.
	Container string
	// Since is when the trouble began, as far as is known.
	Since time.Time
}

// A Table is one DaemonSet's placement.
type Table struct {
	Selection
	// Added is the node selector that admission adds to the pods.
	Added Addition
	// Refusal is the event that tells why pods cannot be created, while that holds.
	Refusal *watch.Event
	// Selected counts nodes that the template selects; TargetCount, those of them whose taints it tolerates.
	Selected, TargetCount int
	Troubles              []Row
	// Exposed lists the nodes that lack the labels of the added selector. Their pods run only because they are older than
	// that selector, and a new pod could not start there.
	Exposed []string
	// Partial means that a dump lacks some nodes or pods. The counts then come from the DaemonSet's status.
	Partial bool
	// Loose holds the verdicts on the unready pods whose nodes the dump lacks.
	Loose []Row

	// dump says what a dump lacks, by the counts in the DaemonSet's status. It is zero for a live cluster.
	dump     gaps
	snapshot *watch.Snapshot
	template string // the hash of the present template, if a pod shows it
}

// New works out the DaemonSet's placement on every node.
func New(s *watch.Snapshot, d *watch.DaemonSetRecord) *Table {
	t := &Table{Selection: NewSelection(d), snapshot: s, Added: added(s, d), Refusal: refusal(d)}
	if i := slices.IndexFunc(d.Pods, func(p *watch.Pod) bool { return p.Generation == d.Generation }); i >= 0 {
		t.template = d.Pods[i].TemplateHash
	}
	pods := t.PodsByNode()
	// A dump may lack some nodes or pods. survey fills in t.dump.
	if !s.Covers().AllObjects {
		t.survey(pods)
	}
	for n := range s.Registered() {
		row := t.judge(n, pods[n.Name])
		if row.State != NotSelected {
			t.Selected++
		}
		if row.State.Trouble() || row.State == Runs {
			t.TargetCount++
		}
		if row.State.Trouble() {
			t.Troubles = append(t.Troubles, row)
		} else if row.State == Runs && known(n) && !matches(t.Added.Selector, n.Node.Labels) {
			t.Exposed = append(t.Exposed, n.Name)
		}
	}
	if t.Partial {
		t.TargetCount = max(t.Desired, len(t.Troubles), t.dump.readyPods)
	}
	return t
}

// At returns the table for a later snapshot. While the DaemonSet and the
// cluster's layout are unchanged, only nodes in trouble need another look.
func (t *Table) At(s *watch.Snapshot, d *watch.DaemonSetRecord) *Table {
	if d.Epoch != t.Epoch || s.PlacementVersion != t.snapshot.PlacementVersion {
		return New(s, d)
	}
	next := *t
	next.snapshot = s
	next.Troubles = slices.Grow([]Row(nil), len(t.Troubles))
	for _, row := range t.Troubles {
		// The row may show a rejected pod that has been deleted. judge must see that the node has no pod now.
		if row.Pod != nil && row.Pod == d.ByNode[row.Node].Last && !slices.Contains(d.Pods, row.Pod) {
			row.Pod = nil
		}
		row = next.judge(s.Node(row.Node), row.Pod)
		if row.State.Trouble() {
			next.Troubles = append(next.Troubles, row)
		}
	}
	return &next
}

// Rows gives the verdict on every node, by name.
func (t *Table) Rows() []Row {
	pods := t.PodsByNode()
	rows := make([]Row, 0, len(t.snapshot.Nodes))
	for n := range t.snapshot.Registered() {
		rows = append(rows, t.explain(n, pods[n.Name]))
	}
	return rows
}

// Row gives the verdict on one registered node.
func (t *Table) Row(node string) Row {
	n := t.snapshot.Node(node)
	pod := t.dump.pendingByNode[node]
	for _, p := range n.Pods {
		if p.Workload() == t.Ref() && supersedes(p, pod) {
			pod = p
		}
	}
	return t.explain(n, pod)
}

// explain is like judge, but also gives a reason for a state that is not trouble.
func (t *Table) explain(n *watch.NodeRecord, pod *watch.Pod) Row {
	row := t.judge(n, pod)
	switch row.State {
	case NotSelected, Tainted:
		_, row.Reason = t.Exclusion(n.Node, row.Pod)
	case NotInDump:
		row.Reason = "the dump does not show whether it has a pod there"
	case Runs:
		row.Reason = row.Pod.Name
		if !known(n) {
			break
		}
		if taint, barred := t.untolerated(n.Node, nil /* pod */); barred {
			row.Reason += "; a new pod would not tolerate " + taint.ToString()
		}
	}
	return row
}

// WorstFirst puts trouble first, and nodes that are no targets last.
func WorstFirst(rows []Row) []Row {
	// Every state of trouble is absent here, and so has the rank 0.
	rank := map[State]int{NotInDump: 1, Runs: 2, Tainted: 3, NotSelected: 4}
	slices.SortStableFunc(rows, func(a, b Row) int { return rank[a.State] - rank[b.State] })
	return rows
}

// Running counts the targets with a ready pod.
func (t *Table) Running() int {
	if t.Partial {
		return min(t.dump.readyPods, t.TargetCount-len(t.Troubles))
	}
	return t.TargetCount - len(t.Troubles)
}

// Outdated reports whether the controller takes the pod to be of an earlier
// template. After a rollback, pods that were never replaced are current again.
func (t *Table) Outdated(p *watch.Pod) bool {
	switch {
	case p.Generation == t.Generation:
		return false
	case p.TemplateHash != "" && t.template != "":
		return p.TemplateHash != t.template
	}
	// With no hashes to compare, an older generation counts as outdated while the rollout is unfinished.
	return t.StatusOutdated || t.Updated < t.Desired
}

// MayLackNewPods reports whether the pods that we see may have been replaced already, by pods that are not ready. News
// of pods can come later than the DaemonSet's status, and old pods then pass for those of a finished rollback.
func (t *Table) MayLackNewPods() bool {
	seesNewPod := t.template != ""
	unreadyByStatus := t.Desired - t.Ready
	return !seesNewPod && unreadyByStatus > len(t.Troubles)
}

// DescribeRestarts says what an edit of the template does to the given number of pods.
func (t *Table) DescribeRestarts(pods int) string {
	pace := cmp.Or(t.MaxUnavailable, "1")
	switch {
	case t.OnDelete:
		return "restarts nothing, since it updates OnDelete"
	case pods == 0:
		return "restarts no pod"
	case pace == "0": // The rollout goes by maxSurge alone.
		return fmt.Sprintf("restarts %s, %s at a time, each new one first", words.Count(pods, "pod"), t.MaxSurge)
	case pace == "1":
		pace = "one"
	}
	return fmt.Sprintf("restarts %s, %s at a time", words.Count(pods, "pod"), pace)
}

// AllowedUnavailable is how many of that many pods a rolling update may have unavailable, or starting, at once.
func (t *Table) AllowedUnavailable(pods int) int {
	resolve := func(amount string) int {
		const roundUp = true
		count, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(amount)), pods, roundUp) // 0 if it is not set
		return count
	}
	return max(1, resolve(t.MaxUnavailable), resolve(t.MaxSurge))
}

// PodsByNode returns the DaemonSet's current pod on each node.
func (t *Table) PodsByNode() map[string]*watch.Pod {
	pods := make(map[string]*watch.Pod, len(t.Pods))
	for _, p := range t.Pods {
		if supersedes(p, pods[p.Node]) {
			pods[p.Node] = p
		}
	}
	maps.Copy(pods, t.dump.pendingByNode)
	return pods
}

// supersedes reports whether p rather than q, which may be nil, counts as the DaemonSet's pod on their node.
// A pod that is not terminating wins, and then the newer pod.
func supersedes(p, q *watch.Pod) bool {
	if q == nil {
		return true
	}
	if p.Deleting != q.Deleting {
		return q.Deleting
	}
	return p.Created.After(q.Created)
}

// judge gives the verdict on one node, whose pod may be nil. It gives a reason only for trouble.
func (t *Table) judge(n *watch.NodeRecord, pod *watch.Pod) Row {
	row := Row{Node: n.Name, Pod: pod}
	mayHaveUnseenPod := pod == nil && t.dump.mayLackReadyPods
	// First: is the node a target at all? barred means that it has a taint which the pod does not tolerate.
	var taint corev1.Taint
	var barred bool
	switch {
	case t.dump.objectsIncomplete && pod != nil: // the pod proves that the node is a target
	case mayHaveUnseenPod && (!known(n) || t.selects(n.Node)):
		row.State = NotInDump
		return row
	case !t.selects(n.Node):
		row.State = NotSelected
		return row
	default:
		taint, barred = t.untolerated(n.Node, pod)
	}
	if barred && !marksNodeDown(taint.Key) {
		row.State = Tainted
		return row
	}
	if pod != nil && t.runs(n, pod) {
		row.State = Runs
		return row
	}
	// The pod should run here and does not. Its own state gives the reason, unless the node is down.
	t.examine(n, &row)
	if row.State == Missing && t.dump.mayLackPods { // The dump may simply lack the pod.
		return Row{Node: n.Name, State: NotInDump}
	}
	readiness := n.Readiness()
	if readiness != watch.Ready && (barred || t.nodeIsToBlame(n, row.State)) {
		row.State = NodeDown
		row.Reason = "the node is " + string(readiness)
		row.Since = n.Since()
	} else if barred {
		row.State = Starting
		row.Reason = "the node still has the taint " + taint.Key
	}
	return row
}

// runs reports whether the pod is ready, on a node where it can do its work.
func (t *Table) runs(n *watch.NodeRecord, pod *watch.Pod) bool {
	if !pod.Ready || pod.Deleting || pod.Ended() {
		return false
	}
	if n.Readiness() == watch.Ready {
		return true
	}
	// A pod on the host's network needs no network plugin, unless its job is to install the plugin.
	return t.HostNetwork && !t.InstallsCNI && n.Node.LacksNetwork()
}

// nodeIsToBlame reports whether a node that is not Ready explains the state of the DaemonSet's pod.
// On a node that is merely NotReady, the pod's own trouble may be the cause instead.
func (t *Table) nodeIsToBlame(n *watch.NodeRecord, state State) bool {
	if n.Readiness() == watch.Unknown {
		return state != Conflict
	}
	nodeWaitsForPod := t.InstallsCNI && n.Node.LacksNetwork()
	return hasNoClearCause(state) && !nodeWaitsForPod
}

// hasNoClearCause reports whether the state shows no fault of the pod itself.
func hasNoClearCause(state State) bool {
	return state == Starting || state == Missing || state == Unschedulable || state == Terminating
}
