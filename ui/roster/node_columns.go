package roster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A column's Text is what it shows, and its Value, if set, is what it sorts by. The Value unknown is -1. A row is a
// node or a total, which sums up a group of nodes. Its Label is the name of either, and its Weight is 0 if it is well.

// NodeGroupKeys are the keys of the columns that nodes can be grouped by.
var NodeGroupKeys = []string{"zone", "pool", "version"}

var (
	zoneColumn = Column[*Node]{Title: "ZONE", Text: func(n *Node) string { return n.Zone }}
	poolColumn = Column[*Node]{Title: "POOL", Text: func(n *Node) string { return n.Pool }}
)

// NodeColumns lists the columns of the table of nodes, the most useful first. Outages are counted within the window.
// chosen are the keys of the columns that the user wants to see first, after the name and the state.
func NodeColumns(s *watch.Snapshot, window time.Duration, chosen ...string) Columns[*Node] {
	all := slices.Concat(usualNodeColumns(s, window), wideNodeColumns(s))
	const alwaysFirst = 2
	columns := slices.Clone(all[:alwaysFirst])
	add := func(c Column[*Node]) {
		if _, has := columns.ByKey(c.Key()); !has {
			columns = append(columns, c)
		}
	}
	for _, key := range chosen {
		c, known := all.ByKey(key)
		if label, isLabel := strings.CutPrefix(key, LabelPrefix); isLabel {
			c = labelColumn(label)
			known = true
		}
		if known {
			c.Wide = false
			c.IsChosen = true
			add(c)
		}
	}
	for _, c := range all {
		add(c)
	}
	return columns
}

func usualNodeColumns(s *watch.Snapshot, window time.Duration) Columns[*Node] {
	return Columns[*Node]{
		{Title: "NAME", Text: func(n *Node) string { return n.Label }},
		{
			Title: "STATE",
			Text:  func(n *Node) string { return n.State },
			Value: func(n *Node) float64 { return float64(n.Weight) },
		},
		zoneColumn,
		poolColumn,
		{Title: "VERSION", Text: func(n *Node) string { return n.Version }},
		requestedColumn("CPU REQ", s, cpuOf),
		requestedColumn("MEM REQ", s, memoryOf),
		podsColumn(s),
		ageColumn(s),
		lagColumn(s),
		outagesColumn(s, window),
		usedColumn("CPU USE", s, cpuOf),
		usedColumn("MEM USE", s, memoryOf),
		{Title: "ROLE", Text: func(n *Node) string { return n.Role }},
		cordonedColumn(s),
		{Title: "TAINTS", Text: func(n *Node) string { return strings.Join(n.Taints(), " ") }},
	}
}

func cpuOf(r watch.Resources) int64    { return r.CPU }
func memoryOf(r watch.Resources) int64 { return r.Memory }

// requestedColumn shows the share of a resource that pods request. It is blank unless all pods can be seen.
func requestedColumn(title string, s *watch.Snapshot, resource func(watch.Resources) int64) Column[*Node] {
	return shareColumn(title, func(n *Node) float64 {
		if !workload.SeesAllPods(s) {
			return unknown
		}
		return Share(resource(n.Requested), resource(n.Allocatable))
	})
}

// usedColumn shows the share of a resource that is in use.
func usedColumn(title string, s *watch.Snapshot, resource func(watch.Resources) int64) Column[*Node] {
	return shareColumn(title, func(n *Node) float64 {
		used, known := n.Used(s.Now)
		if !known || !s.HasData(watch.Nodes) {
			return unknown
		}
		return Share(resource(used), resource(n.Allocatable))
	})
}

func podsColumn(s *watch.Snapshot) Column[*Node] {
	return Column[*Node]{
		Title: "PODS",
		Text: func(n *Node) string {
			if !workload.SeesAllPods(s) {
				return ""
			}
			return strconv.Itoa(n.PodCount)
		},
		Value: func(n *Node) float64 { return float64(n.PodCount) },
	}
}

func ageColumn(s *watch.Snapshot) Column[*Node] {
	return durationColumn("AGE", func(n *Node) time.Duration {
		if n.Node.Created.IsZero() {
			return unknown
		}
		return s.Now.Sub(n.Node.Created)
	})
}

func lagColumn(s *watch.Snapshot) Column[*Node] {
	return durationColumn("LAG", func(n *Node) time.Duration {
		if n.LastBeat.IsZero() || !s.SeesHeartbeats() {
			return unknown
		}
		return max(0, s.Lag(n.NodeRecord))
	})
}

// durationColumn shows a length of time. It is blank for a total, a deleted node and a negative duration.
func durationColumn(title string, durationOf func(*Node) time.Duration) Column[*Node] {
	seconds := func(n *Node) float64 {
		if n.IsTotal() || !n.IsRegistered() {
			return unknown
		}
		return durationOf(n).Seconds()
	}
	return Column[*Node]{Title: title, Value: seconds, Text: func(n *Node) string {
		if seconds(n) < 0 {
			return ""
		}
		return words.Duration(durationOf(n))
	}}
}

func outagesColumn(s *watch.Snapshot, window time.Duration) Column[*Node] {
	outages := func(n *Node) int { return n.Outages(s.Now.Add(-window)) }
	return Column[*Node]{
		Title: "OUTAGES",
		Text:  func(n *Node) string { return strconv.Itoa(outages(n)) },
		Value: func(n *Node) float64 { return float64(outages(n)) },
	}
}

// cordonedColumn says when and by whom each node was cordoned. It sorts the oldest cordon first, and any cordon before
// none.
func cordonedColumn(s *watch.Snapshot) Column[*Node] {
	return Column[*Node]{
		Title: "CORDONED",
		Text: func(n *Node) string {
			if !n.cordoned {
				return ""
			}
			return cmp.Or(CordonText(n.NodeRecord, s.Now), "yes")
		},
		Value: func(n *Node) float64 {
			if !n.cordoned {
				return 0
			}
			// The 1 keeps a cordon of this very moment apart from none.
			return 1 + s.Now.Sub(n.CordonedAt()).Seconds()
		},
	}
}
