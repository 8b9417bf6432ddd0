package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// How long an expected state may last before it is a finding.
const (
	joinPatience  = 5 * time.Minute
	leavePatience = 15 * time.Minute
)

// maxListed bounds the nodes or pods that one finding's evidence names.
const maxListed = 10

// A view is a snapshot with the questions that many rules ask of it.
type view struct {
	*watch.Snapshot
	tables []*placement.Table
	index  *labelIndex

	// These are nil until a rule asks for them.
	flipping  []*watch.NodeRecord // nodes whose labels have often changed
	byMachine map[string][]*watch.NodeRecord
	csrs      map[string][]*watch.CSR
}

func (v *view) age(t time.Time) time.Duration { return v.Now.Sub(t) }
func (v *view) ago(t time.Time) string        { return words.Duration(v.age(t)) }

// excuse says why a node may be down for now, or is empty.
func (v *view) excuse(n *watch.NodeRecord) string {
	down := v.age(n.Since())
	if why := n.Node.Leaving(); why != "" && (n.Readiness() == watch.Ready || down < leavePatience) {
		return why
	}
	if n.Readiness() != watch.NotReady || !booting(n.Node.Condition("Ready")) {
		return ""
	}
	if v.age(n.Node.Created) < joinPatience && len(n.Departures(time.Time{})) == 0 {
		return "joining"
	}
	// It may be uncordoned as soon as its kubelet is back, before its network is.
	if i := len(n.Transitions) - 2; i >= 0 && n.Transitions[i].Planned && down < joinPatience {
		return "starting again"
	}
	return ""
}

// booting reports whether a Ready condition is one that every kubelet starts with.
func booting(ready watch.Condition) bool {
	return ready.Status == "" || lacksNetwork(ready) ||
		containsAny(ready.Message, "yet to be successful", "may not have completed yet", "CSINode is not yet initialized", "missing node capacity")
}

func lacksNetwork(ready watch.Condition) bool {
	return containsAny(strings.ToLower(ready.Message), "cni ", "network plugin", "networkpluginnotready", "network not ready", "networkready=false")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// onset returns when the node's latest unplanned trouble began: its last
// heartbeat before it was late or left Ready.
func (v *view) onset(n *watch.NodeRecord) (time.Time, bool) {
	if n.Node == nil {
		return time.Time{}, false
	}
	ready := n.Readiness() == watch.Ready
	if ready && v.Late(n) {
		return n.LastBeat, v.excuse(n) == ""
	}
	if ready && len(n.Transitions) < 2 || !ready && v.excuse(n) != "" {
		return time.Time{}, false
	}
	left := watch.Transition{At: n.Since(), To: n.Readiness()}
	if all := n.Departures(v.Now.Add(-Window)); len(all) > 0 {
		left = all[len(all)-1]
	} else if ready {
		return time.Time{}, false
	}
	if left.To == watch.Unknown {
		return left.At.Add(-v.Grace.Period), true
	}
	return left.At, true
}

// fact returns the worst of a node's log facts of these kinds. For a node that
// we can see, it must be in trouble, and the fact from about that time.
func (v *view) fact(n *watch.NodeRecord, kinds ...watch.FactKind) *watch.Fact {
	if n.Log == nil {
		return nil
	}
	onset, troubled := v.onset(n)
	var worst *watch.Fact
	for i, f := range n.Log.Facts {
		relevant := n.Node == nil && v.Server.Still || troubled && (v.Server.Still || f.Last.IsZero() || f.Last.After(onset.Add(-joinPatience)))
		if relevant && slices.Contains(kinds, f.Kind) && (worst == nil || f.Seconds > worst.Seconds || f.Seconds == worst.Seconds && f.Last.After(worst.Last)) {
			worst = &n.Log.Facts[i]
		}
	}
	return worst
}

// down reports whether the node is not known to be working now.
func (v *view) down(n *watch.NodeRecord) bool { return n.Readiness() != watch.Ready || v.Late(n) }

// ifDown is the severity of a cause whose effect may have passed.
func (v *view) ifDown(n *watch.NodeRecord) Severity {
	if v.down(n) {
		return Critical
	}
	return Warning
}

// A labelIndex counts the nodes that have each label.
type labelIndex struct {
	layout uint64
	counts map[label]int
	near   map[label]label
}

type label struct{ key, value string }

func (l label) String() string { return l.key + "=" + l.value }

func (v *view) labels() *labelIndex {
	if v.index.counts == nil || v.index.layout != v.Layout {
		*v.index = labelIndex{layout: v.Layout, counts: map[label]int{}, near: map[label]label{}}
		for n := range v.Registered() {
			for _, l := range traits(n.Node) {
				v.index.counts[l]++
			}
		}
	}
	return v.index
}

// traits are a node's labels, and what else sets nodes apart.
func traits(n *watch.Node) []label {
	all := []label{{"kubelet version", n.Kubelet}, {"runtime", n.Runtime}}
	for k, value := range n.Labels {
		all = append(all, label{k, value})
	}
	return all
}

// shared names what these nodes have that hardly any other has, or is empty.
func (v *view) shared(nodes []string) string {
	counts := map[label]int{}
	for _, name := range nodes {
		if n := v.Node(name); n != nil && n.Node != nil {
			for _, l := range traits(n.Node) {
				counts[l]++
			}
		}
	}
	_, total := v.ReadyNodes()
	if len(nodes) < 2 || len(nodes) == total {
		return ""
	}
	maps.DeleteFunc(counts, func(l label, count int) bool {
		everywhere := v.labels().counts[l]
		return count < len(nodes) || everywhere == total || everywhere > count+count/10
	})
	var names []string
	for _, l := range slices.SortedFunc(maps.Keys(counts), func(a, b label) int {
		place := func(l label) int {
			return b2i(!containsAny(l.key, "zone", "rack")) + b2i(strings.Contains(l.key, "beta"))
		}
		return cmp.Or(place(a)-place(b), cmp.Compare(a.key, b.key))
	}) {
		names = append(names, l.String())
	}
	return strings.Join(names[:min(2, len(names))], " and ")
}

// How long a daemon pod may be in each state before it is a finding.
var podPatience = map[placement.State]time.Duration{
	placement.Starting: 5 * time.Minute, placement.Terminating: 2 * time.Minute, placement.Missing: time.Minute,
	placement.Unschedulable: time.Minute, placement.NoImage: 30 * time.Second,
	placement.Full: 10 * time.Second, placement.PortTaken: 10 * time.Second, placement.Evicted: time.Minute, placement.Failed: time.Minute,
}

// stuck returns the rows in these states, or in any if none is given, that
// have outlasted their patience and are not on a node that may be down.
func (v *view) stuck(t *placement.Table, states ...placement.State) (rows []placement.Row) {
	for _, row := range t.Troubles {
		if len(states) > 0 && !slices.Contains(states, row.State) {
			continue
		}
		n, patience := v.Node(row.Node), podPatience[row.State]
		switch {
		case row.State == placement.Conflict && row.Pod == nil && t.Added.Witness == nil && t.Refusal == nil:
			patience = 30 * time.Second // the annotation may be one that no plugin reads
		case row.State == placement.Full && row.Pod != nil && row.Pod.Priority > 0:
			patience = 2 * time.Minute // preemption takes a while
		case row.State == placement.Crashing && len(n.Transitions) > 1 && n.Readiness() == watch.Ready && v.age(n.Since()) < 2*time.Minute:
			continue // pods often crash while their node's network comes up
		case len(t.ByNode[row.Node].Replaced) >= 2 && row.Pod != nil && row.Pod.Ended():
			patience = 0 // each pod is new, but the trouble is not
		}
		excuse := v.excuse(n)
		ownFault := row.State == placement.Conflict || row.State == placement.Refused || row.State == placement.NoImage
		if v.age(row.Since) >= patience && (excuse == "" || ownFault || excuse == "cordoned" && !v.down(n)) {
			rows = append(rows, row)
		}
	}
	return rows
}

// blocked starts a finding about rows: the nodes, their reasons, and any nodes
// that are NotReady for want of this very pod.
func (v *view) blocked(t *placement.Table, rows []placement.Row, confidence Confidence, format string, args ...any) *Finding {
	f := found(Warning, confidence, v.Now, format, args...)
	if t.Running() == 0 {
		f.Severity = Critical
	}
	for _, row := range rows {
		f.Nodes = append(f.Nodes, row.Node)
		if row.Since.Before(f.Since) {
			f.Since = row.Since
		}
		if len(f.Evidence) < maxListed {
			f.saw(row.Since, "%s: %s", row.Node, row.Reason)
		}
		if ready := v.Node(row.Node).Node.Condition("Ready"); t.InstallsCNI && ready.Status == "False" && lacksNetwork(ready) {
			f.covers, f.Severity = append(f.covers, watch.NodeRef(row.Node)), Critical
		}
	}
	return f
}

// on names the rows' nodes within a sentence.
func on(rows []placement.Row) string {
	if len(rows) == 1 {
		return rows[0].Node
	}
	return words.Count(len(rows), "node")
}

func ssh(node string, command ...string) string {
	return words.Command("ssh", "--", node, words.Command(command...))
}

// Journal is the command that reads a node's kubelet log when the node serves none.
func Journal(node string) string {
	return ssh(node, "sudo", "journalctl", "-u", "kubelet", "--since=-1h", "--no-pager") + " | kubevitals logs -"
}

func restartKubelet(node string) string { return ssh(node, "sudo", "systemctl", "restart", "kubelet") }
