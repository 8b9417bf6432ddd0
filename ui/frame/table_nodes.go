package frame

import (
	"slices"
	"strconv"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// NodeRef is empty for a total.
func NodeRef(n *roster.Node) watch.Ref {
	if n.NodeRecord == nil {
		return watch.Ref{}
	}
	return watch.NodeRef(n.Name)
}

// NodeTable has the columns with those keys, sized for the rows. Beyond the roster's, there are those of lag.go.
// Outages are drawn as the timeline.
func NodeTable(f *Frame, rows []*roster.Node, keys ...string) *widget.Table[*roster.Node] {
	var columns []widget.Column[*roster.Node]
	all, lag := roster.NodeColumns(f.Snapshot, f.Window), lags{f, map[*roster.Node]*watch.NodeRecord{}}
	for _, key := range keys {
		c, _ := all.ByKey(key)
		columns = append(columns, nodeColumn(f, lag, key, c, rows))
	}
	return of(columns)
}

type nodeColumnOf = widget.Column[*roster.Node]

func nodeColumn(f *Frame, lag lags, key string, c roster.Column[*roster.Node], rows []*roster.Node) nodeColumnOf {
	normal, faint := always[*roster.Node](term.Normal), always[*roster.Node](term.Faint)
	switch key {
	case "name":
		return nodeName(f, rows)
	case "state":
		return prose(c, rows, 20, StateStyle)
	case "zone", "pool", "role":
		return named(c, words.NewNameSet(values(c, rows)), 10, normal)
	case "version":
		return prose(c, rows, 10, normal)
	case "cpu-req", "mem-req":
		return words.Either(workload.SeesAll(f.Snapshot), gauge(f.Glyphs, c), nodeColumnOf{})
	case "cpu-use", "mem-use":
		known := slices.ContainsFunc(rows, func(n *roster.Node) bool { return c.Value(n) >= 0 })
		return words.Either(known, figure(c, 4, normal), nodeColumnOf{})
	case "pods":
		return figure(c, len(strconv.Itoa(f.PodCount)), normal)
	case "age":
		return figure(c, 6, faint)
	case "lag":
		return figure(c, 5, lag.look)
	case "outages":
		return timeline(f)
	case "cordoned":
		return prose(c, rows, 12, always[*roster.Node](term.Warn))
	case "lag-gauge":
		return lag.gauge()
	case "lag-words":
		return lag.inWords(rows)
	case "waits":
		return lag.waits()
	}
	return prose(c, rows, 12, faint)
}

// nodeName also holds the labels of totals.
func nodeName(f *Frame, rows []*roster.Node) nodeColumnOf {
	var labels []string
	var nodes bool
	for _, n := range rows {
		if nodes = nodes || n.NodeRecord != nil; n.NodeRecord == nil {
			labels = append(labels, n.Label)
		}
	}
	totals := words.NewNameSet(labels)
	snug := func(width int) int { return max(totals.Width(width), f.NodeNameSet.Width(width)*words.Bit(nodes)) }
	return nodeColumnOf{
		Title: "NAME", MinWidth: max(4, snug(16)), WantWidth: max(f.NodeNameSet.Longest(), totals.Longest()), UsedWidth: snug,
		Cell: func(n *roster.Node, width int) term.Line {
			if n.NodeRecord == nil {
				return term.Bold.Text("%s", totals.Fit(n.Label, width))
			}
			return term.Normal.Text("%s", f.NodeNameSet.Fit(n.Name, width))
		},
	}
}

// StateStyle colours a node's state, or a total's.
func StateStyle(n *roster.Node) term.Style {
	switch ready, all := n.CountReady(); {
	case n.NodeRecord == nil:
		return words.Either(ready < all, term.Bad, term.Good)
	case n.State == roster.Deleted:
		return term.Faint
	case n.Readiness() != watch.Ready:
		return term.Bad
	case n.State != string(watch.Ready):
		return term.Warn
	}
	return term.Good
}

func timeline(f *Frame) nodeColumnOf {
	return nodeColumnOf{Title: "OUTAGES", MinWidth: 22, WantWidth: 22, Stretches: true, Header: f.Axis,
		Cell: func(n *roster.Node, width int) term.Line {
			return f.Timeline(width, n.Records()...)
		}}
}
