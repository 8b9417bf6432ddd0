// Package pane holds the panes of the home screen, a file for each.
package pane

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A pane is a title and rows, both made from a frame. It draws nothing itself.
type pane struct {
	// Number is its key and its place: the first two have the whole width, and the others share a band below.
	Number int
	Title  func(*frame.Frame) string
	Rows   func(*frame.Frame) widget.Rows
	// Note, if set, is said when it is given the whole screen.
	Note func(*frame.Frame) string
}

var registered []pane

func register(p pane) {
	registered = append(registered, p)
	slices.SortFunc(registered, func(a, b pane) int { return a.Number - b.Number })
}

// All returns them by number.
func All() []pane { return registered }

// blind returns a row that says why these streams' data is not there, or nil.
func blind(f *frame.Frame, streams ...watch.Stream) []widget.Row {
	for _, s := range streams {
		switch status := f.Streams[s]; {
		case f.Has(s) || status.State == watch.Unserved:
		case status.State == watch.Loading:
			return []widget.Row{widget.MessageRow(term.Faint.Text("loading %s", s))}
		case status.State == watch.Failed:
			return []widget.Row{widget.MessageRow(term.Warn.Text("%s not read yet", s))}
		default:
			return []widget.Row{widget.MessageRow(term.Warn.Text("%s %s", s, status.Why()))}
		}
	}
	return nil
}

// orNone gives an empty pane its reason.
func orNone(f *frame.Frame, all widget.Rows, verdict string) widget.Rows {
	switch {
	case all.Count > 0:
		return all
	case f.Search != "":
		verdict = "nothing matches /" + f.Search + "; esc clears it"
	case f.FaultsOnly:
		verdict = "no faults; ctrl-z shows everything"
	}
	rows := widget.RowsOf([]widget.Row{widget.MessageRow(term.Faint.Text("%s", verdict))})
	rows.Empty = true
	return rows
}

// fewTroubled is how many nodes in trouble may come before the totals, which say more of a larger outage.
const fewTroubled = 3

// withTotals puts a row for each zone or pool among the nodes, which have the worst first. A search has none.
func withTotals(f *frame.Frame, nodes, totals []*roster.Node, troubled int) []*roster.Node {
	if f.Search != "" || f.FaultsOnly {
		return nodes
	}
	at := words.Either(troubled <= fewTroubled, troubled, 0)
	return slices.Concat(nodes[:at], totals, nodes[at:])
}

// maxTotals is more zones or pools than would leave room for a node.
const maxTotals = 8

// totals gives one for each zone or pool or, if there are none or too many, one for all nodes.
func totals(f *frame.Frame) []*roster.Node {
	if places := f.PlaceTotals; len(places) > 0 && len(places) <= maxTotals {
		return roster.WorstFirst(places)
	}
	if len(f.AllNodes) < 2 {
		return nil
	}
	return []*roster.Node{roster.NodeTotal("all nodes", f.AllNodes)}
}
