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
			return strings.TrimSuffix("Readiness, last "+frame.WindowWords(f.Window)+"; "+f.MarkLegend(), "; ")
		},
		Rows: readinessRows,
		Note: func(f *frame.Frame) string { return f.Glyphs.Legend() },
	})
}

func readinessRows(f *frame.Frame) widget.Rows {
	if why := blind(f, watch.Nodes); why != nil {
		return widget.Listed(why)
	}
	troubled := max(0, slices.IndexFunc(f.Shown, func(n *roster.Node) bool { return !n.Troubled() }))
	nodes := withTotals(f, f.Shown, totals(f), troubled)
	columns := frame.NodeColumns(f, nodes, "name", "outages", "state", "cpu-req", "mem-req", "pods", "zone", "pool", "version",
		"age")
	return orNone(f, frame.TableRows(columns, nodes, frame.NodeRef), "this cluster has no nodes")
}
