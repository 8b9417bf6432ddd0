package roster

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/workload"
	"kubevitals/ui/report"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Write prints a table for a terminal or a pipe, without the columns that are empty. Each group's total leads it.
func (all Columns[T]) Write(w io.Writer, rows []T, groups []Group[T], total func(string, []T) T) error {
	if groups != nil {
		rows = WithTotals(groups, total)
	}
	lines := make([][]string, 1+len(rows))
	for i, c := range all {
		if i > 0 && !slices.ContainsFunc(rows, func(row T) bool { return c.Text(row) != "" }) {
			continue
		}
		lines[0] = append(lines[0], strings.ReplaceAll(c.Title, " ", "-"))
		for j, row := range rows {
			lines[1+j] = append(lines[1+j], cmp.Or(words.Clean(c.Text(row)), "-"))
		}
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(out, strings.Join(line, "\t"))
	}
	return out.Flush()
}

// object is JSON whose fields are a contract.
type object = map[string]any

func list[T any](
	s *watch.Snapshot, noun string, rows []T, groups []Group[T], one func(T) object, sum func([]T) object,
) any {
	items, totals := []object{}, []object{}
	for _, row := range rows {
		items = append(items, one(row))
	}
	for _, g := range groups {
		total := sum(g.Rows)
		total["name"], total[noun] = g.Label, len(g.Rows)
		totals = append(totals, total)
	}
	return object{"schema": report.Schema, "context": s.Server.Context, "time": s.Now, noun: items, "groups": totals}
}

// NodesJSON is the JSON form of the nodes. What is not known is left out.
func NodesJSON(s *watch.Snapshot, rows []*Node, groups []Group[*Node]) any {
	resources := func(r watch.Resources) object { return object{"cpuMillicores": r.CPU, "memoryBytes": r.Memory} }
	room := func(n *Node, o object) object {
		if o["maxPods"], o["allocatable"] = n.MaxPods, resources(n.Allocatable); workload.SeesAll(s) {
			o["pods"], o["requested"] = n.PodCount, resources(n.Requested)
		}
		return o
	}
	return list(s, "nodes", rows, groups, func(n *Node) object {
		o := room(n, object{
			"name": n.Name, "state": n.State, "readiness": n.Readiness(), "since": n.Since(), "zone": n.Zone, "pool": n.Pool,
			"roles":   append([]string{}, strings.FieldsFunc(n.Role, func(r rune) bool { return r == ',' })...),
			"version": n.Node.Kubelet, "created": n.Node.Created, "taints": append([]string{}, n.Taints()...),
			"outages": n.Outages(s.Now.Add(-facts.Window)), "cordoned": n.Node.Unschedulable,
		})
		by, at, _ := n.Cordon()
		if by != "" {
			o["cordonedBy"] = by
		}
		if !at.IsZero() {
			o["cordonedAt"] = at
		}
		if used, known := n.Used(s.Now); known {
			o["used"] = resources(used)
		}
		if !n.LastBeat.IsZero() && s.SeesHeartbeats() {
			o["lagSeconds"] = max(0, s.Lag(n.NodeRecord)).Round(100 * time.Millisecond).Seconds()
		}
		return o
	}, func(members []*Node) object {
		total := NodeTotal("", members)
		ready, _ := total.CountReady()
		return room(total, object{"ready": ready})
	})
}

// DaemonSetsJSON is the JSON form of the DaemonSets.
func DaemonSetsJSON(s *watch.Snapshot, rows []*DaemonSet, groups []Group[*DaemonSet]) any {
	return list(s, "daemonSets", rows, groups, func(d *DaemonSet) object {
		return object{
			"namespace": d.Namespace, "name": d.Name, "state": d.State, "ready": d.Running, "targets": d.Targets,
			"updated": d.Updated, "rollout": d.Rollout, "created": d.Created, "images": append([]string{}, d.Images...),
		}
	}, func(members []*DaemonSet) object {
		total := DaemonSetTotal("", members)
		return object{"ready": total.Running, "targets": total.Targets}
	})
}
