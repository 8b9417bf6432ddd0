package facts

import (
	"math"
	"slices"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A DaemonSet's placement table has a row for each node, and its Troubles are the rows that are not well. This file
// picks those that have been so for long enough to be a finding. StuckRows is the entry.

// NameNodes names the rows' nodes within a sentence: one by its name, and more by their number.
func NameNodes(rows []placement.Row) string {
	if len(rows) == 1 {
		return rows[0].Node
	}
	return words.Count(len(rows), "node")
}

// PodPatience is how long a daemon pod may be in each state before it is a finding. Other states need no wait.
var PodPatience = map[placement.State]time.Duration{
	placement.Starting:      5 * time.Minute,
	placement.Terminating:   2 * time.Minute,
	placement.Missing:       time.Minute,
	placement.Unschedulable: time.Minute,
	placement.Evicted:       time.Minute,
	placement.Failed:        time.Minute,
	placement.NoImage:       30 * time.Second,
	placement.Full:          10 * time.Second,
	placement.PortTaken:     10 * time.Second,
}

// These replace PodPatience in particular cases.
const (
	// LabellingPatience is for a new node, whose role labels are added after it registers.
	LabellingPatience = time.Minute
	// AnnotationPatience is for a conflict that only an annotation shows. No admission plugin may be reading it.
	AnnotationPatience = 30 * time.Second
	// PreemptionPatience is for a pod with a priority, since preemption takes a while.
	PreemptionPatience = 2 * time.Minute
	// RecoveryPatience is for a node that has just come back. Pods often crash while its network comes up.
	RecoveryPatience = 2 * time.Minute
)

// StuckRows returns the rows in these states, or in any if none is given, that have lasted longer than PodPatience
// allows. It leaves out a node whose downtime is expected, unless the fault is the DaemonSet's own.
func StuckRows(v *View, t *placement.Table, states ...placement.State) []placement.Row {
	// Ages are measured up to when we last had all its pods, since one may have started after that.
	asOf, _ := v.PodsAsOf(t.Ref())
	var rows []placement.Row
	if len(states) == 0 {
		rows = slices.Grow(rows, len(t.Troubles)) // In an outage, nearly all are stuck.
	}
	for _, row := range t.Troubles {
		if len(states) > 0 && !slices.Contains(states, row.State) {
			continue
		}
		n := v.Node(row.Node)
		tooRecent := asOf.Sub(row.Since) < patienceInDump(v, row, rowPatience(t, row))
		if tooRecent || nodeIsSettling(v, t, n, row) {
			continue
		}
		daemonsOwnFault := row.State == placement.Conflict || row.State == placement.Refused || row.State == placement.NoImage
		// A node that is merely cordoned, and still works, is not leaving.
		nodeLeaving := DowntimeExpected(v, n) && (IsDown(v, n) || !n.OnlyCordoned())
		if daemonsOwnFault || !nodeLeaving {
			rows = append(rows, row)
		}
	}
	return rows
}

// nodeIsSettling reports whether the node is so new, or so newly back, that the row's trouble may pass by itself.
func nodeIsSettling(v *View, t *placement.Table, n *watch.NodeRecord, row placement.Row) bool {
	switch row.State {
	case placement.Conflict:
		return n.Node.Created.After(t.Created) && v.Age(n.Node.Created) < LabellingPatience
	case placement.Crashing:
		cameBack := len(n.Transitions) > 1 && n.Readiness() == watch.Ready // The first transition is no recovery.
		return cameBack && v.Age(n.Since()) < RecoveryPatience
	}
	return false
}

// rowPatience is how long the row's state may last: PodPatience, or one of its exceptions.
func rowPatience(t *placement.Table, row placement.Row) time.Duration {
	// A conflict is unconfirmed if there is no pod, and no refused creation, to show that admission really adds the
	// namespace's node selector.
	unconfirmed := row.Pod == nil && t.Added.Witness == nil && t.Refusal == nil
	switch {
	case row.State == placement.Conflict && unconfirmed:
		return AnnotationPatience
	case row.State == placement.Full && row.Pod != nil && row.Pod.Priority > 0:
		return PreemptionPatience
	case len(t.ByNode[row.Node].Replaced) >= 2 && row.Pod != nil && row.Pod.Ended():
		return 0 // Its pods keep failing and being replaced there: each pod is new, but the trouble is not.
	}
	return PodPatience[row.State]
}

// patienceInDump returns the given patience, except in a dump whose date is in doubt, where no age can be trusted.
// There a state that is a fault in itself is reported at once, even if its age comes out negative.
func patienceInDump(v *View, row placement.Row, patience time.Duration) time.Duration {
	transient := row.State == placement.Starting || row.State == placement.Terminating || row.State == placement.Missing
	if v.Server.DateInDoubt() && !transient {
		return math.MinInt64
	}
	return patience
}

// StuckRowsWithoutNode is StuckRows for the pods whose nodes a dump lacks.
func StuckRowsWithoutNode(v *View, t *placement.Table, states ...placement.State) []placement.Row {
	return Filter(t.Loose, func(row placement.Row) bool {
		wanted := len(states) == 0 || slices.Contains(states, row.State)
		return wanted && v.Age(row.Since) >= patienceInDump(v, row, PodPatience[row.State])
	})
}

// FailingNetworkPlugin returns a network plugin whose own pod is stuck on the node, with its row there, or nil.
func FailingNetworkPlugin(v *View, node string) (*placement.Table, placement.Row) {
	plugin := Once(v, findStuckPlugins)[node]
	return plugin.table, plugin.row
}

type stuckPluginsByNode map[string]stuckPlugin

type stuckPlugin struct {
	table *placement.Table
	row   placement.Row
}

func findStuckPlugins(v *View) stuckPluginsByNode {
	plugins := stuckPluginsByNode{}
	for _, t := range v.Tables {
		if !t.InstallsCNI {
			continue
		}
		for _, row := range StuckRows(v, t, placement.Starting, placement.Crashing) {
			plugins[row.Node] = stuckPlugin{t, row}
		}
	}
	return plugins
}
