package pane

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
)

const (
	// maxTotals is the most zones or pools that get a row each. More would leave no room for a node.
	maxTotals = 8
	// maxTroubledBeforeTotals is how many nodes of a group may be down and come before the totals. In a larger outage, the
	// totals say more than any node does.
	maxTroubledBeforeTotals = 3
)

// nodeTotals returns a total, which is a row that sums up a group of nodes, for each zone or pool or, if there are none
// or too many, one total for all nodes.
func nodeTotals(f *frame.Frame) []*roster.Node {
	if len(f.PlaceTotals) > 0 && len(f.PlaceTotals) <= maxTotals {
		return roster.WorstFirst(f.PlaceTotals)
	}
	if len(f.AllNodes) < 2 {
		return nil
	}
	return []*roster.Node{roster.NodeTotal("all nodes", f.AllNodes)}
}

// insertTotals puts the totals after the nodes in trouble, or before all nodes if a group has a large outage. troubled
// counts the nodes in trouble, which come first in the list. A filtered view gets no totals.
func insertTotals(f *frame.Frame, nodes, totals []*roster.Node, troubled int) []*roster.Node {
	if isFiltered(f) {
		return nodes
	}
	if slices.ContainsFunc(totals, hasLargeOutage) {
		return slices.Concat(totals, nodes)
	}
	return slices.Concat(nodes[:troubled], totals, nodes[troubled:])
}

// hasLargeOutage reports whether half of a group is down, and more than a few nodes.
func hasLargeOutage(total *roster.Node) bool {
	ready, existing := total.CountReady()
	return 2*ready <= existing && existing-ready > maxTroubledBeforeTotals
}
