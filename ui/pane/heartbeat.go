package pane

import (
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
		Title:  func(f *frame.Frame) string { return "Heartbeat lag, grace " + words.Duration(f.Grace.Period) },
		Rows:   heartbeatRows,
		Note:   func(f *frame.Frame) string { return "The grace period comes from: " + f.Grace.Source },
	})
}

func heartbeatRows(f *frame.Frame) widget.Rows {
	if why := blind(f, watch.Nodes, watch.Leases); why != nil {
		return widget.RowsOf(why)
	}
	// Those that can still be saved come first. Nodes that are on time are in their totals, unless they are asked for.
	var late, silent, others []*roster.Node
	sums := totals(f)
	for _, n := range f.MatchedNodes {
		switch {
		case n.Readiness() == watch.Absent:
		case n.Readiness() == watch.Unknown:
			silent = append(silent, n)
		case n.State == roster.Late, n.Readiness() == watch.NotReady && f.Late(n.NodeRecord):
			late = append(late, n)
		case f.Zoomed || f.Search != "" || f.FaultsOnly || sums == nil:
			others = append(others, n)
		}
	}
	slices.SortStableFunc(late, func(a, b *roster.Node) int { return a.LastBeat.Compare(b.LastBeat) })
	nodes := withTotals(f, slices.Concat(late, silent, others), sums, len(late)+len(silent))
	columns := frame.NodeTable(f, nodes, "name", "lag-gauge", "lag-words", "waits")
	return orNone(f, frame.TableRows(columns, nodes, frame.NodeRef), "no nodes")
}
