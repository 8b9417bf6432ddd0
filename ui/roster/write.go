package roster

import (
	"cmp"
	"fmt"
	"io"
	"maps"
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

// This file prints the tables of nodes and DaemonSets for the commands: Write as text, and NodesJSON and DaemonSetsJSON
// as JSON. A total is a row that sums up a group, such as a zone.

// Write prints a table for a terminal or a pipe, without the empty columns that the user has not chosen.
// If there are groups, it prints the rows of each group below that group's total.
func (all Columns[T]) Write(w io.Writer, rows []T, groups []Group[T], total func(string, []T) T) error {
	if groups != nil {
		rows = WithTotals(groups, total)
	}
	var shown Columns[T]
	var titles []string
	for i, c := range all {
		hasText := slices.ContainsFunc(rows, func(row T) bool { return c.Text(row) != "" })
		if i == 0 || hasText || c.IsChosen {
			shown = append(shown, c)
			titles = append(titles, strings.ReplaceAll(c.Title, " ", "-"))
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(titles, "\t"))
	for _, row := range rows {
		var cells []string
		for _, c := range shown {
			cells = append(cells, cmp.Or(words.Clean(c.Text(row)), "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// A jsonObject is a part of the JSON output. Its keys are a contract.
type jsonObject = map[string]any

// tableJSON is the JSON document for a table. The noun is the key of the rows, and of each group's count.
func tableJSON[T any](
	s *watch.Snapshot, noun string, rows []T, groups []Group[T],
	rowJSON func(T) jsonObject, totalJSON func(members []T) jsonObject,
) jsonObject {
	items := []jsonObject{}
	for _, row := range rows {
		items = append(items, rowJSON(row))
	}
	totals := []jsonObject{}
	for _, g := range groups {
		total := totalJSON(g.Rows)
		total["name"] = g.Label
		total[noun] = len(g.Rows)
		totals = append(totals, total)
	}
	return jsonObject{"schema": report.Schema, "context": s.Server.Context, "time": s.Now, noun: items, "groups": totals}
}

// NodesJSON is the JSON form of the nodes. What is not known is left out.
func NodesJSON(s *watch.Snapshot, rows []*Node, groups []Group[*Node]) any {
	rowJSON := func(n *Node) jsonObject { return NodeJSON(s, n) }
	totalJSON := func(members []*Node) jsonObject {
		total := NodeTotal("", members)
		ready, _ := total.CountReady()
		o := jsonObject{"ready": ready}
		addCapacity(o, s, total)
		return o
	}
	return tableJSON(s, "nodes", rows, groups, rowJSON, totalJSON)
}

// NodeJSON is the JSON form of one node.
func NodeJSON(s *watch.Snapshot, n *Node) jsonObject {
	o := jsonObject{
		"name": n.Name, "state": n.State, "readiness": n.Readiness(), "since": n.Since(), "zone": n.Zone, "pool": n.Pool,
		"version": n.Node.Kubelet, "created": n.Node.Created, "cordoned": n.Node.Unschedulable,
		"roles":   notNull(strings.FieldsFunc(n.Role, func(r rune) bool { return r == ',' })),
		"taints":  notNull(n.Taints()),
		"outages": n.Outages(s.Now.Add(-facts.Window)),
	}
	addCapacity(o, s, n)
	addMachine(o, n.Node)
	by, at, _ := n.Cordon()
	if by != "" {
		o["cordonedBy"] = by
	}
	if !at.IsZero() {
		o["cordonedAt"] = at
	}
	if used, known := n.Used(s.Now); known {
		o["used"] = resourcesJSON(used)
	}
	if !n.LastBeat.IsZero() && s.SeesHeartbeats() {
		o["lagSeconds"] = max(0, s.Lag(n.NodeRecord)).Round(100 * time.Millisecond).Seconds()
	}
	return o
}

// addMachine adds what the wide columns and those of labels show.
func addMachine(o jsonObject, n *watch.Node) {
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	o["labels"] = labels
	o["spot"] = n.IsSpot()
	if n.Capacity != (watch.Resources{}) {
		o["capacity"] = resourcesJSON(n.Capacity)
	}
	for field, value := range map[string]string{
		"instanceType": n.InstanceType(), "instance": n.InstanceID(), "address": n.Identity.Address, "os": n.OS,
		"kernel": n.Kernel, "runtime": n.Runtime, "cordonReason": n.CordonReason,
	} {
		if value != "" {
			o[field] = value
		}
	}
}

// addCapacity adds what a node or a total can hold and, if all pods can be seen, what it does hold.
func addCapacity(o jsonObject, s *watch.Snapshot, n *Node) {
	o["maxPods"] = n.MaxPods
	o["allocatable"] = resourcesJSON(n.Allocatable)
	o["gpus"] = n.GPUs
	if workload.SeesAllPods(s) {
		o["limits"] = resourcesJSON(n.Limits)
		o["gpusRequested"] = n.GPUsTaken
		o["pods"] = n.PodCount
		o["requested"] = resourcesJSON(n.Requested)
	}
}

func resourcesJSON(r watch.Resources) jsonObject {
	return jsonObject{"cpuMillicores": r.CPU, "memoryBytes": r.Memory}
}

// notNull makes an empty list print as [] rather than null.
func notNull(list []string) []string { return append([]string{}, list...) }

// DaemonSetsJSON is the JSON form of the DaemonSets.
func DaemonSetsJSON(s *watch.Snapshot, rows []*DaemonSet, groups []Group[*DaemonSet]) any {
	rowJSON := func(d *DaemonSet) jsonObject {
		return jsonObject{
			"namespace": d.Namespace, "name": d.Name, "state": d.State, "ready": d.Running, "targets": d.Targets,
			"updated": d.Updated, "rollout": d.Rollout, "created": d.Created, "images": notNull(d.Images),
		}
	}
	totalJSON := func(members []*DaemonSet) jsonObject {
		total := DaemonSetTotal("", members)
		return jsonObject{"ready": total.Running, "targets": total.Targets}
	}
	return tableJSON(s, "daemonSets", rows, groups, rowJSON, totalJSON)
}
