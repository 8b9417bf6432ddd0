package facts

import (
	"math"
	"slices"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// NameNodes names the rows' nodes within a sentence.
func NameNodes(rows []placement.Row) string {
	if len(rows) == 1 {
		return rows[0].Node
	}
	return words.Count(len(rows), "node")
}

// PodPatience is how long a daemon pod may be in each state before it is a finding.
var PodPatience = map[placement.State]time.Duration{
	placement.Starting: 5 * time.Minute, placement.Terminating: 2 * time.Minute, placement.Missing: time.Minute,
	placement.Unschedulable: time.Minute, placement.NoImage: 30 * time.Second,
	placement.Full: 10 * time.Second, placement.PortTaken: 10 * time.Second, placement.Evicted: time.Minute,
	placement.Failed: time.Minute,
}

// StuckRows returns the rows in these states, or in any if none is given, that
// have outlasted their patience and are not on a node that may be down.
func StuckRows(v *View, t *placement.Table, states ...placement.State) (rows []placement.Row) {
	asOf, _ := v.PodsAsOf(t.Ref()) // a pod may have started since
	for _, row := range t.Troubles {
		if len(states) > 0 && !slices.Contains(states, row.State) {
			continue
		}
		n, patience := v.Node(row.Node), PodPatience[row.State]
		switch {
		case row.State == placement.Conflict && n.Node.Created.After(t.Created) && v.Age(n.Node.Created) < time.Minute:
			continue // role labels are added after a node registers
		case row.State == placement.Conflict && row.Pod == nil && t.Added.Witness == nil && t.Refusal == nil:
			patience = 30 * time.Second // the annotation may be one that no plugin reads
		case row.State == placement.Full && row.Pod != nil && row.Pod.Priority > 0:
			patience = 2 * time.Minute // preemption takes a while
		case row.State == placement.Crashing && len(n.Transitions) > 1 && n.Readiness() == watch.Ready &&
			v.Age(n.Since()) < 2*time.Minute:
			continue // pods often crash while their node's network comes up
		case len(t.ByNode[row.Node].Replaced) >= 2 && row.Pod != nil && row.Pod.Ended():
			patience = 0 // each pod is new, but the trouble is not
		}
		patience = patienceInDump(v, row, patience)
		nodeLeaving := DowntimeExpected(v, n) && (IsDown(v, n) || !n.OnlyCordoned())
		ownFault := row.State == placement.Conflict || row.State == placement.Refused || row.State == placement.NoImage
		if asOf.Sub(row.Since) >= patience && (ownFault || !nodeLeaving) {
			rows = append(rows, row)
		}
	}
	return rows
}

// patienceInDump allows no time to a state that is a fault in itself, if a dump's date cannot show that it is brief.
func patienceInDump(v *View, row placement.Row, patience time.Duration) time.Duration {
	passing := row.State == placement.Starting || row.State == placement.Terminating || row.State == placement.Missing
	if v.Server.DateInDoubt() && !passing {
		return math.MinInt64
	}
	return patience
}

// StuckRowsWithoutNode is Stuck for the pods whose nodes a dump lacks.
func StuckRowsWithoutNode(v *View, t *placement.Table, states ...placement.State) []placement.Row {
	return slices.DeleteFunc(slices.Clone(t.Loose), func(row placement.Row) bool {
		return len(states) > 0 && !slices.Contains(states, row.State) ||
			v.Age(row.Since) < patienceInDump(v, row, PodPatience[row.State])
	})
}

type pluginTroubles map[string]pluginTrouble

type pluginTrouble struct {
	table *placement.Table
	row   placement.Row
}

// FailingNetworkPlugin returns a network plugin whose own pod is stuck on the node, or nil.
func FailingNetworkPlugin(v *View, node string) (*placement.Table, placement.Row) {
	found := Once(v, func(v *View) pluginTroubles {
		all := pluginTroubles{}
		for _, t := range v.Tables {
			if t.InstallsCNI {
				for _, row := range StuckRows(v, t, placement.Starting, placement.Crashing) {
					all[row.Node] = pluginTrouble{t, row}
				}
			}
		}
		return all
	})[node]
	return found.table, found.row
}
