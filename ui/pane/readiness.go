package pane

import (
	"slices"
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

func init() {
	register(pane{
		Number: 2,
		Title: func(f *frame.Frame) string {
			return strings.TrimSuffix("Readiness, last "+frame.WindowText(f.Window)+"; "+f.MarkLegend(), "; ")
		},
		Rows: readinessRows,
		Note: func(f *frame.Frame) string { return f.Glyphs.Legend() },
	})
}

func readinessRows(f *frame.Frame) widget.Rows {
	if why := blind(f, watch.Nodes); why != nil {
		return widget.RowsOf(why)
	}
	troubled := max(0, slices.IndexFunc(f.MatchedNodes, func(n *roster.Node) bool { return !n.Troubled() }))
	nodes := withTotals(f, f.MatchedNodes, totals(f), troubled)
	columns := frame.NodeTable(f, nodes, "name", "outages", "state", "cpu-req", "mem-req", "pods", "zone", "pool", "version",
		"age")
	return orNone(f, frame.TableRows(columns, nodes, frame.NodeRef), "this cluster has no nodes")
}
