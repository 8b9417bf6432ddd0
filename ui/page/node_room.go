package page

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file is the part of a node's page that answers "what is on it, and what uses it?".

// A roomRow is one resource of a node. An amount of zero is one that is not known, or does not apply.
type roomRow struct {
	name                                           string
	format                                         func(int64) string
	capacity, allocatable, requested, limits, used int64
}

func plainCount(n int64) string { return strconv.FormatInt(n, 10) }

func roomRows(f *frame.Frame, n *watch.NodeRecord, use watch.Use) []roomRow {
	node := n.Node
	var requested, limits watch.Resources
	var pods int64
	devices := map[string]int64{}
	for _, p := range n.Pods {
		if !p.Bound || p.Ended() || !workload.SeesAllPods(f.Snapshot) {
			continue
		}
		pods++
		requested = requested.Plus(p.Requests)
		limits = limits.Plus(p.Limits)
		for name, amount := range p.SchedulingConstraints().Devices {
			devices[name] += amount
		}
	}
	if recorded, known := (&roster.Node{NodeRecord: n}).Used(f.Now); known && use.Source == "" {
		use.Node = recorded
	}
	rows := []roomRow{
		{"CPU", roster.Cores, node.Capacity.CPU, node.Allocatable.CPU, requested.CPU, limits.CPU, use.Node.CPU},
		{
			"Memory", roster.Memory, node.Capacity.Memory, node.Allocatable.Memory, requested.Memory, limits.Memory,
			use.Node.Memory,
		},
		{name: "Pods", format: plainCount, allocatable: int64(node.MaxPods), requested: pods},
	}
	for _, name := range slices.Sorted(maps.Keys(node.Devices)) {
		row := roomRow{name: name, format: plainCount, allocatable: node.Devices[name], requested: devices[name]}
		if name == string(corev1.ResourceEphemeralStorage) || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) {
			row.format = roster.Memory
		}
		if i := slices.IndexFunc(node.UnhealthyDevices, func(d watch.Device) bool { return d.Name == name }); i >= 0 {
			row.capacity = node.UnhealthyDevices[i].Capacity
		}
		if row.capacity+row.allocatable > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r roomRow) amount(n int64) string { return words.Either(n > 0, r.format(n), "") }

// share is an amount, with its part of what is allocatable.
func (r roomRow) share(n int64) string {
	if n == 0 || r.allocatable == 0 {
		return r.amount(n)
	}
	return fmt.Sprintf("%s %3.0f%%", r.format(n), 100*roster.Share(n, r.allocatable))
}

// reserved is what the system keeps. Of a device, all that is not allocatable is broken.
func (r roomRow) reserved() string {
	kept := r.capacity - r.allocatable
	return r.amount(kept) + words.Either(kept > 0 && strings.Contains(r.name, "/"), " broken", "")
}

func addRoom(s *Sheet, f *frame.Frame, n *watch.NodeRecord, use watch.Use) {
	rows := roomRows(f, n, use)
	table := &widget.Table[roomRow]{}
	add := func(title string, text func(roomRow) string) {
		width := len(title)
		for _, row := range rows {
			width = max(width, len(text(row)))
		}
		table.Columns = append(table.Columns, widget.Column[roomRow]{
			Title: title, MinWidth: width, WantWidth: width + 1, AlignRight: len(table.Columns) > 0,
			Cell: func(row roomRow, _ int) term.Line { return term.Normal.Text("%s", text(row)) },
		})
	}
	add("ROOM", func(r roomRow) string { return words.Clip(r.name, 17) })
	add("USED", func(r roomRow) string { return r.share(r.used) })
	add("REQUESTED", func(r roomRow) string { return r.share(r.requested) })
	add("LIMITS", func(r roomRow) string { return r.share(r.limits) })
	add("ALLOC", func(r roomRow) string { return r.format(r.allocatable) })
	add("RESERVED", roomRow.reserved)
	add("CAPACITY", func(r roomRow) string { return r.amount(r.capacity) })
	s.blankLine()
	s.Paragraph(table.Header(s.width))
	for _, row := range rows {
		s.Paragraph(table.Line(row, s.width))
	}
}

// addPods lists the pods that matter most or, in a search, all that match.
func (p *nodePage) addPods(s *Sheet, f *frame.Frame) {
	const fewest = 8
	all := p.use.pods(f, s.search)
	shown := all
	if s.search == "" {
		shown = all[:min(len(all), max(fewest, s.height/3))]
	}
	s.Heading("Pods: %d%s", len(all), words.Either(len(shown) < len(all), "; t lists them all, and sorts", ""))
	if !f.HasData(watch.Pods) {
		s.Paragraph(term.Warn.Text("pods %s", f.Streams[watch.Pods].Why()))
	}
	if len(shown) == 0 {
		return
	}
	keys := slices.DeleteFunc(roster.PodColumns(f.Now).Keys(), func(key string) bool { return key == "namespace" })
	rows := frame.TableRows(frame.PodTable(f, shown, keys...), shown, frame.PodRef)
	s.lines(rows.Header(s.width))
	for i := range rows.Count {
		s.rows = append(s.rows, rows.At(i))
	}
	if note := p.use.note(f); note != nil {
		s.Paragraph(note)
	}
}
