package pane

import (
	"fmt"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	register(pane{
		Number: 3,
		Title:  heartbeatTitle,
		Rows:   heartbeatRows,
		Note:   func(f *frame.Frame) string { return "The grace period comes from: " + f.Grace.Source },
	})
}

func heartbeatTitle(f *frame.Frame) string {
	return "Heartbeat lag, grace " + words.Duration(f.Grace.Period) + f.PastLegend(watch.PastLags)
}

// heartbeatRows lists the late nodes first, since they can still be saved, and then the silent nodes. Nodes that are on
// time show only in the summary row of their zone or pool, unless the user has zoomed or filtered.
func heartbeatRows(f *frame.Frame) widget.Rows {
	if why := missingStream(f, watch.Nodes, watch.Leases); why != nil {
		return onlyMessage(why)
	}
	totals := nodeTotals(f)
	listOnTime := f.Zoomed || isFiltered(f) || totals == nil
	var late, silent, onTime []*roster.Node
	for _, n := range f.MatchedNodes {
		switch {
		case n.Readiness() == watch.Absent:
			continue
		case n.Readiness() == watch.Unknown:
			silent = append(silent, n)
		// A NotReady node has that as its State, even if its heartbeat is late too.
		case n.State == roster.Late, n.Readiness() == watch.NotReady && f.Late(n.NodeRecord):
			late = append(late, n)
		case listOnTime:
			onTime = append(onTime, n)
		}
	}
	slices.SortStableFunc(late, func(a, b *roster.Node) int { return a.LastBeat.Compare(b.LastBeat) })
	nodes := insertTotals(f, slices.Concat(late, silent, onTime), totals, len(late)+len(silent))
	table := frame.NodeTable(f, nodes, "name", "lag-gauge", "lag-words", "waits")
	rows := frame.TableRows(table, nodes, frame.NodeRef)
	switch {
	case len(late) > 0:
	case len(silent) > 0: // The pane of readiness has those.
		rows.Quiet = fmt.Sprint(len(silent), " silent")
	default:
		rows.Quiet = "on time"
	}
	return explainIfEmpty(f, rows, "no nodes")
}
