package roster

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// NodeGroupKeys are the keys of the columns that nodes can be grouped by.
var NodeGroupKeys = []string{"zone", "pool", "version"}

// NodeColumns lists them with the most wanted first. Outages are counted within the window.
func NodeColumns(s *watch.Snapshot, window time.Duration) Columns[*Node] {
	text := func(title string, text func(*Node) string) Column[*Node] {
		return Column[*Node]{Title: title, Text: text}
	}
	// span is for a length of time, which a total or a deleted node does not have.
	span := func(title string, of func(*Node) time.Duration) Column[*Node] {
		seconds := func(n *Node) float64 {
			if n.NodeRecord == nil || n.Node == nil {
				return -1
			}
			return of(n).Seconds()
		}
		return Column[*Node]{title, func(n *Node) string {
			if seconds(n) < 0 {
				return ""
			}
			return words.Duration(of(n))
		}, seconds}
	}
	used := func(of func(watch.Resources) int64) func(*Node) float64 {
		return func(n *Node) float64 {
			used, known := n.Used(s.Now)
			return words.Either(known && s.Has(watch.Nodes), Share(of(used), of(n.Allocatable)), -1)
		}
	}
	requested := func(of func(watch.Resources) int64) func(*Node) float64 {
		return func(n *Node) float64 {
			return words.Either(workload.SeesAll(s), Share(of(n.Requested), of(n.Allocatable)), -1)
		}
	}
	cpu, memory := func(r watch.Resources) int64 { return r.CPU }, func(r watch.Resources) int64 { return r.Memory }
	outages := func(n *Node) float64 { return float64(n.Outages(s.Now.Add(-window))) }
	return Columns[*Node]{
		text("NAME", func(n *Node) string { return n.Label }),
		{"STATE", func(n *Node) string { return n.State }, func(n *Node) float64 { return float64(n.Weight) }},
		text("ZONE", func(n *Node) string { return n.Zone }),
		text("POOL", func(n *Node) string { return n.Pool }),
		text("VERSION", func(n *Node) string { return n.Version }),
		shareColumn("CPU REQ", requested(cpu)),
		shareColumn("MEM REQ", requested(memory)),
		{"PODS", func(n *Node) string { return words.Either(workload.SeesAll(s), strconv.Itoa(n.PodCount), "") },
			func(n *Node) float64 { return float64(n.PodCount) }},
		span("AGE", func(n *Node) time.Duration {
			return words.Either(n.Node.Created.IsZero(), -1, s.Now.Sub(n.Node.Created))
		}),
		span("LAG", func(n *Node) time.Duration {
			return words.Either(n.LastBeat.IsZero() || !s.SeesHeartbeats(), -1, max(0, s.Lag(n.NodeRecord)))
		}),
		{"OUTAGES", func(n *Node) string { return strconv.Itoa(int(outages(n))) }, outages},
		shareColumn("CPU USE", used(cpu)),
		shareColumn("MEM USE", used(memory)),
		text("ROLE", func(n *Node) string { return n.Role }),
		{"CORDONED", func(n *Node) string {
			_, _, cordoned := n.Cordon()
			return words.Either(cordoned, cmp.Or(n.CordonText(s.Now), "yes"), "")
		}, func(n *Node) float64 {
			_, at, cordoned := n.Cordon()
			return words.Either(cordoned, 1+s.Now.Sub(at).Seconds(), 0)
		}},
		text("TAINTS", func(n *Node) string { return strings.Join(n.Taints(), " ") }),
	}
}

// Outages counts the times that it left Ready unplanned since then.
func (n *Node) Outages(since time.Time) (count int) {
	for _, m := range n.Members {
		count += m.Outages(since)
	}
	if n.NodeRecord != nil && n.Troubled() {
		count = len(n.Departures(since))
	}
	return count
}

// CordonText is "3h ago by kubectl", or as much of that as is known.
func (n *Node) CordonText(now time.Time) string {
	by, at, _ := n.Cordon()
	var parts []string
	if !at.IsZero() {
		parts = append(parts, words.Duration(now.Sub(at))+" ago")
	}
	if by != "" {
		parts = append(parts, "by "+by)
	}
	return strings.Join(parts, " ")
}

// PlaceTotals parts the nodes by zone or else by pool, whichever tells some apart. It is empty if neither does.
func PlaceTotals(nodes []*Node) (totals []*Node) {
	for _, c := range []Column[*Node]{
		{Title: "zone", Text: func(n *Node) string { return n.Zone }},
		{Title: "pool", Text: func(n *Node) string { return n.Pool }},
	} {
		if groups := c.Group(nodes); len(groups) > 1 {
			for _, g := range groups {
				totals = append(totals, NodeTotal(g.Label, g.Rows))
			}
			return totals
		}
	}
	return nil
}
