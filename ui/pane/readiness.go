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
	var keys []string
	for _, key := range slices.Concat([]string{"name", "outages", "state"}, strings.Fields(f.Columns),
		[]string{"cpu-req", "mem-req", "pods", "zone", "pool", "version", "age"}) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	table := frame.NodeTable(f, nodes, keys...)
	return explainIfEmpty(f, frame.TableRows(table, nodes, frame.NodeRef), "this cluster has no nodes")
}
