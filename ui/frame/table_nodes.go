package frame

import (
	"slices"
	"strconv"
	"strings"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

type nodeColumn = widget.Column[*roster.Node]

// NodeRef returns the object of a row. It is empty for a total, which is a row that sums up a group of nodes.
func NodeRef(n *roster.Node) watch.Ref {
	if n.IsTotal() {
		return watch.Ref{}
	}
	return watch.NodeRef(n.Name)
}

// NodeColumns lists all the columns of nodes, with those that the user has chosen near the front.
func (f *Frame) NodeColumns() roster.Columns[*roster.Node] {
	return roster.NodeColumns(f.Snapshot, f.Window, strings.Fields(f.Columns)...)
}

// NodeTable has the columns with those keys, sized for the rows. Besides the keys of roster.NodeColumns, it knows
// "lag-gauge", "lag-words" and "waits". It draws "outages" as a timeline.
func NodeTable(f *Frame, rows []*roster.Node, keys ...string) *widget.Table[*roster.Node] {
	sources := f.NodeColumns()
	heartbeats := heartbeatColumns{frame: f, slowestOf: map[*roster.Node]*watch.NodeRecord{}}
	var columns []nodeColumn
	for _, key := range keys {
		source, _ := sources.ByKey(key)
		column := newNodeColumn(f, heartbeats, key, source, rows)
		column.Key = key
		columns = append(columns, column)
	}
	return newTable(columns)
}

// newNodeColumn chooses how the column with that key is drawn. The numbers are widths in cells.
// It returns the zero column, which the table leaves out, if there is nothing to show.
func newNodeColumn(
	f *Frame, heartbeats heartbeatColumns, key string, source roster.Column[*roster.Node], rows []*roster.Node,
) nodeColumn {
	normal := fixedStyle[*roster.Node](term.Normal)
	faint := fixedStyle[*roster.Node](term.Faint)
	switch key {
	case "name":
		return nodeNameColumn(f, rows)
	case "state":
		return textColumn(source, rows, 20, StateStyle)
	case "zone", "pool", "role":
		return nameColumn(source, words.NewNameSet(distinctTexts(source, rows)), 10, normal)
	case "version":
		return textColumn(source, rows, 10, normal)
	case "cpu-req", "mem-req":
		if !workload.SeesAllPods(f.Snapshot) {
			return nodeColumn{}
		}
		return gaugeColumn(f.Glyphs, source)
	case "cpu-use", "mem-use":
		// A negative value is one that is not known.
		anyKnown := slices.ContainsFunc(rows, func(n *roster.Node) bool { return source.Value(n) >= 0 })
		if !anyKnown {
			return nodeColumn{}
		}
		return numberColumn(source, 4, normal)
	case "cpu-lim", "mem-lim":
		return numberColumn(source, 4, normal)
	case "pods":
		return numberColumn(source, len(strconv.Itoa(f.PodCount)), normal)
	case "age":
		return numberColumn(source, 6, faint)
	case "lag":
		return numberColumn(source, 5, heartbeats.style)
	case "outages":
		return timelineColumn(f)
	case "cordoned":
		return textColumn(source, rows, wholeText, fixedStyle[*roster.Node](term.Warn))
	case "lag-gauge":
		return heartbeats.gaugeColumn()
	case "lag-words":
		return heartbeats.textColumn(rows)
	case "waits":
		return heartbeats.waitsColumn()
	}
	return textColumn(source, rows, wholeText, normal)
}

// wholeText is the width up to which a text is never clipped. A table that has no room for it scrolls sideways.
const wholeText = 48

// nodeNameColumn holds the names of nodes and the labels of totals. The two are shortened as separate sets.
func nodeNameColumn(f *Frame, rows []*roster.Node) nodeColumn {
	const shortestName = 16
	var labels []string
	for _, row := range rows {
		if row.IsTotal() {
			labels = append(labels, row.Label)
		}
	}
	onlyTotals := len(labels) == len(rows)
	labelSet := words.NewNameSet(labels)
	usedWidth := func(offered int) int {
		if onlyTotals {
			return labelSet.Width(offered)
		}
		return max(labelSet.Width(offered), f.NodeNameSet.Width(offered))
	}
	wanted := max(f.NodeNameSet.LongestWithoutDomain(), labelSet.Longest())
	return nodeColumn{
		Title:     "NAME",
		MinWidth:  max(len("NAME"), usedWidth(min(shortestName, wanted))),
		WantWidth: wanted,
		UsedWidth: usedWidth,
		Cell: func(row *roster.Node, width int) term.Line {
			if row.IsTotal() {
				return term.Bold.Text("%s", labelSet.Fit(row.Label, width))
			}
			return term.Normal.Text("%s", f.NodeNameSet.Fit(row.Name, width))
		},
	}
}

// StateStyle colours the state of a node or a total.
func StateStyle(n *roster.Node) term.Style {
	if n.IsTotal() {
		if ready, existing := n.CountReady(); ready < existing {
			return term.Bad
		}
		return term.Good
	}
	switch {
	case n.State == roster.Deleted:
		return term.Faint
	case n.Readiness() != watch.Ready:
		return term.Bad
	case n.State != string(watch.Ready): // It is Ready, but its state says more.
		return term.Warn
	}
	return term.Good
}

func timelineColumn(f *Frame) nodeColumn {
	return nodeColumn{
		Title: "OUTAGES", MinWidth: 22, WantWidth: 22, Stretches: true, Header: f.Axis,
		Cell: func(row *roster.Node, width int) term.Line { return f.Timeline(width, row.Records()...) },
	}
}
