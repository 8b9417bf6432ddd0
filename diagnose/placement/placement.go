// Package placement works out where a DaemonSet's pod runs, and why not elsewhere.
//
// It asks what the controller, admission, the scheduler and the kubelet ask, in
// their order, of one node at a time. It reasons from the objects rather than
// from messages: the scheduler's tallies all nodes, though a daemon pod has only one.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// State is the first thing that keeps the pod from running on a node, if any.
type State string

// The first three are as intended, and the fourth is only for a dump. The names appear in the output of "why".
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

// Trouble reports whether the pod ought to run there and does not.
func (s State) Trouble() bool { return s != Runs && s != NotSelected && s != Tainted && s != NotInDump }

// A Row is the verdict on one node.
type Row struct {
	Node   string
	State  State
	Reason string
	// Pod is the node's newest, or the last that failed there, or nil.
	Pod *watch.Pod
	// Container names the one that keeps exiting, if that is the trouble.
	Container string
	// Since is when the trouble began, as far as is known.
	Since time.Time
}

// A Table is one DaemonSet's placement.
type Table struct {
	*watch.DaemonSetRecord
	Added Addition
	// Refusal is the event that tells why pods cannot be created, while that holds.
	Refusal *watch.Event
	// Selected counts nodes that the template selects; Targets, those of them whose taints it tolerates.
	Selected, Targets int
	Troubles          []Row
	// Exposed lists nodes that lack the added selector but whose pod predates it.
	Exposed []string
	// Partial means that a dump lacks some of its nodes or pods. The counts are then the DaemonSet's own.
	Partial bool
	// Loose are the verdicts on its pods that are not ready, and whose nodes such a dump lacks.
	Loose []Row

	gaps
	snapshot    *watch.Snapshot
	affinity    nodeaffinity.RequiredNodeAffinity
	template    string // the present one's hash, if a pod shows it
	byName      bool   // the affinity has matchFields
	tolerations []corev1.Toleration
}

// New works out the table.
func New(s *watch.Snapshot, d *watch.DaemonSetRecord) *Table {
	t := &Table{
		DaemonSetRecord: d, snapshot: s, Added: added(s, d), Refusal: refusal(d), tolerations: tolerations(d.DaemonSet),
	}
	t.affinity = nodeaffinity.NewRequiredNodeAffinity(nil,
		&corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.Affinity}})
	if i := slices.IndexFunc(d.Pods, func(p *watch.Pod) bool { return p.Generation == d.Generation }); i >= 0 {
		t.template = d.Pods[i].Template
	}
	t.byName = d.Affinity != nil &&
		slices.ContainsFunc(d.Affinity.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchFields) > 0
		})
	pods := t.podsByNode()
	if !s.Covers().AllObjects {
		t.survey(pods)
	}
	for n := range s.Registered() {
		row := t.judge(n, pods[n.Name])
		if row.State != NotSelected {
			t.Selected++
		}
		if row.State.Trouble() || row.State == Runs {
			t.Targets++
		}
		if row.State.Trouble() {
			t.Troubles = append(t.Troubles, row)
		} else if row.State == Runs && known(n) && !matches(t.Added.Selector, n.Node.Labels) {
			t.Exposed = append(t.Exposed, n.Name)
		}
	}
	if t.Partial {
		t.Targets = max(t.Desired, len(t.Troubles), t.ready)
	}
	return t
}

// At returns the table for a later snapshot. While the DaemonSet and the
// cluster's layout are unchanged, only nodes in trouble need another look.
func (t *Table) At(s *watch.Snapshot, d *watch.DaemonSetRecord) *Table {
	if d.Revision != t.Revision || s.Layout != t.snapshot.Layout {
		return New(s, d)
	}
	next := *t
	next.snapshot, next.Troubles = s, slices.Grow([]Row(nil), len(t.Troubles))
	for _, row := range t.Troubles {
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
	pods := t.podsByNode()
	rows := make([]Row, 0, len(t.snapshot.Nodes))
	for n := range t.snapshot.Registered() {
		rows = append(rows, t.explain(n, pods[n.Name]))
	}
	return rows
}

// Row gives the verdict on one registered node.
func (t *Table) Row(node string) Row {
	n := t.snapshot.Node(node)
	pod := t.paired[node]
	for _, p := range n.Pods {
		if p.Workload() == t.Ref() && supersedes(p, pod) {
			pod = p
		}
	}
	return t.explain(n, pod)
}

// explain is judge, with a reason for the states that are no trouble too.
func (t *Table) explain(n *watch.NodeRecord, pod *watch.Pod) Row {
	row := t.judge(n, pod)
	switch row.State {
	case NotSelected:
		row.Reason = t.whyNotSelected(n.Node)
	case Tainted:
		taint, _ := t.untolerated(n.Node, row.Pod)
		row.Reason = "it does not tolerate the taint " + taint.ToString()
	case NotInDump:
		row.Reason = "the dump does not show whether it has a pod there"
	case Runs:
		row.Reason = row.Pod.Name
	}
	return row
}

// WorstFirst puts trouble first, and nodes that are no targets last.
func WorstFirst(rows []Row) []Row {
	rank := map[State]int{NotInDump: 1, Runs: 2, Tainted: 3, NotSelected: 4}
	slices.SortStableFunc(rows, func(a, b Row) int { return rank[a.State] - rank[b.State] })
	return rows
}

// Running counts the targets with a ready pod.
func (t *Table) Running() int {
	if t.Partial {
		return min(t.ready, t.Targets-len(t.Troubles))
	}
	return t.Targets - len(t.Troubles)
}

// Outdated reports whether the controller takes the pod to be of an earlier
// template. After a rollback, pods that were never replaced are current again.
func (t *Table) Outdated(p *watch.Pod) bool {
	switch {
	case p.Generation == t.Generation:
		return false
	case p.Template != "" && t.template != "":
		return p.Template != t.template
	}
	return t.Unseen || t.Updated < t.Desired
}

// Restarts says what an edit of the template does to that many pods.
func (t *Table) Restarts(pods int) string {
	pace := cmp.Or(t.MaxUnavailable, "1")
	switch {
	case t.OnDelete:
		return "restarts nothing, since it updates OnDelete"
	case pods == 0:
		return "restarts no pod"
	case pace == "0":
		return fmt.Sprintf("restarts %s, %s at a time, each new one first", words.Count(pods, "pod"), t.MaxSurge)
	case pace == "1":
		pace = "one"
	}
	return fmt.Sprintf("restarts %s, %s at a time", words.Count(pods, "pod"), pace)
}

func (t *Table) podsByNode() map[string]*watch.Pod {
	pods := make(map[string]*watch.Pod, len(t.Pods))
	for _, p := range t.Pods {
		if supersedes(p, pods[p.Node]) {
			pods[p.Node] = p
		}
	}
	maps.Copy(pods, t.paired)
	return pods
}

// supersedes reports whether p, rather than q, is its node's pod. The latter may be nil.
func supersedes(p, q *watch.Pod) bool {
	return q == nil || q.Deleting && !p.Deleting || q.Deleting == p.Deleting && p.Created.After(q.Created)
}

func (t *Table) judge(n *watch.NodeRecord, pod *watch.Pod) Row {
	row := Row{Node: n.Name, Pod: pod}
	taint, barred := corev1.Taint{}, false
	switch {
	case t.loosely && pod != nil:
	case pod == nil && t.mayRun && (!known(n) || t.selects(n.Node)):
		row.State = NotInDump
		return row
	case !t.selects(n.Node):
		row.State = NotSelected
		return row
	default:
		taint, barred = t.untolerated(n.Node, pod)
	}
	if barred && taint.Key != corev1.TaintNodeNotReady && taint.Key != corev1.TaintNodeUnreachable {
		row.State = Tainted
		return row
	}
	readiness := n.Readiness()
	serves := readiness == watch.Ready || t.HostNetwork && !t.InstallsCNI && n.Node.LacksNetwork()
	if pod != nil && pod.Ready && !pod.Deleting && serves && !pod.Ended() {
		row.State = Runs
		return row
	}
	if t.examine(n, &row); row.State == Missing && t.mayExist {
		return Row{Node: n.Name, State: NotInDump}
	}
	// On a node that is merely NotReady, a pod's own trouble may be the cause.
	vague := row.State == Starting || row.State == Missing || row.State == Unschedulable || row.State == Terminating
	vague = vague && (!t.InstallsCNI || !n.Node.LacksNetwork())
	if readiness != watch.Ready && (barred || vague || readiness == watch.Unknown && row.State != Conflict) {
		row.State, row.Reason, row.Since = NodeDown, "the node is "+string(readiness), n.Since()
	} else if barred {
		row.State, row.Reason = Starting, "the node still has the taint "+taint.Key
	}
	return row
}

func (t *Table) selects(n *watch.Node) bool {
	if t.NodeName != "" && t.NodeName != n.Name || !matches(t.Selector, n.Labels) {
		return false
	}
	if t.Affinity == nil {
		return true
	}
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: n.Labels}}
	if t.byName { // otherwise the helper builds a map of fields for nothing
		node.Name = n.Name
	}
	ok, _ := t.affinity.Match(&node) // a malformed term matches nothing
	return ok
}

// untolerated finds a taint that bars the pod, preferring one that is not the
// mark of a node being down. NoSchedule does not affect a pod already there.
func (t *Table) untolerated(n *watch.Node, pod *watch.Pod) (found corev1.Taint, barred bool) {
	for _, taint := range n.Taints {
		bars := taint.Effect == corev1.TaintEffectNoExecute ||
			taint.Effect == corev1.TaintEffectNoSchedule && (pod == nil || !pod.Bound)
		if bars && !schedule.TolerationsTolerateTaint(klog.Logger{}, t.tolerations, &taint, true) {
			found, barred = taint, true
			if taint.Key != corev1.TaintNodeNotReady && taint.Key != corev1.TaintNodeUnreachable {
				break
			}
		}
	}
	return found, barred
}

// Keeps reports whether the controller would leave that pod on a node that is like this.
func (t *Table) Keeps(n *watch.Node, pod *watch.Pod) bool {
	taint, barred := t.untolerated(n, pod)
	ofDownNode := taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	return t.selects(n) && (!barred || ofDownNode)
}

// Untolerated lists the node's taints that keep a new pod away.
func (t *Table) Untolerated(n *watch.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule ||
			schedule.TolerationsTolerateTaint(klog.Logger{}, t.tolerations, &taint, true)
	})
}

// tolerations adds those that the controller gives every daemon pod.
func tolerations(d *watch.DaemonSet) []corev1.Toleration {
	all := slices.Clone(d.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if d.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}

func matches(selector, labels map[string]string) bool {
	for k, v := range selector {
		if have, ok := labels[k]; !ok || have != v {
			return false
		}
	}
	return true
}
