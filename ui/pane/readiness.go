package pane

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

func init() {
	register(pane{
		Number: 2,
		Title:  readinessTitle,
		Rows:   readinessRows,
		Note:   func(f *frame.Frame) string { return f.Glyphs.Legend() },
	})
}

func readinessTitle(f *frame.Frame) string {
	title := "Readiness, last " + frame.WindowText(f.Window) + f.PastLegend(watch.PastOutages)
	if legend := f.ChangeLegend(); legend != "" {
		title += "; " + legend
	}
	return title
}

// readinessRows shows each node's timeline, the worst node first.
func readinessRows(f *frame.Frame) widget.Rows {
	if why := missingStream(f, watch.Nodes); why != nil {
		return onlyMessage(why)
	}
	// The totals, which are the summary rows of zones or pools, go before the first node that is well. If no node is well,
	// the index is -1 and the totals come first.
	firstWell := slices.IndexFunc(f.MatchedNodes, func(n *roster.Node) bool { return !n.Troubled() })
	nodes := insertTotals(f, f.MatchedNodes, nodeTotals(f), max(0, firstWell))
	table := frame.NodeTable(f, nodes,
		"name", "outages", "state", "cpu-req", "mem-req", "pods", "zone", "pool", "version", "age")
	return explainIfEmpty(f, frame.TableRows(table, nodes, frame.NodeRef), "this cluster has no nodes")
}
