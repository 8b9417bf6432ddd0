package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// The map draws each node as one coloured character, its cell. statePalette is for the map of nodes, and
// placementPalette for the map of where one DaemonSet runs.

// A palette decides what a map shows of each node.
type palette interface {
	title() string
	cell(*roster.Node) term.Span
	// summary is what a group's heading says of its nodes, and detail is what is said of the selected node.
	summary([]*roster.Node) term.Line
	detail(*roster.Node) term.Line
	// legend explains every cell that the palette may use.
	legend() []legendEntry
}

// A legendEntry is a kind of cell and what it means.
type legendEntry struct {
	cell    term.Span
	meaning string
}

// choosePalette returns the palette for a DaemonSet's map or, if daemonSet is empty, for the nodes' states.
// If there can be no map, it returns nil and the reason.
func choosePalette(f *frame.Frame, daemonSet watch.Ref) (p palette, whyNone string) {
	switch {
	case !f.HasData(watch.Nodes):
		return nil, "nodes " + f.Streams[watch.Nodes].Why()
	case daemonSet.Name == "":
		return newStatePalette(f), ""
	}
	table := f.PlacementTable(daemonSet)
	if table == nil {
		return nil, "Where " + daemonSet.String() + " runs is not known."
	}
	return newPlacementPalette(f, table), ""
}

// A statePalette shows each node's own state.
type statePalette struct {
	frame   *frame.Frame
	byState map[string]term.Span
}

// hasFindingEntry is for a node that is Ready, and in trouble all the same.
var hasFindingEntry = legendEntry{term.Span{Style: term.Warn, Text: "!"}, "has a finding"}

func newStatePalette(f *frame.Frame) statePalette {
	return statePalette{frame: f, byState: map[string]term.Span{
		string(watch.Ready):    {Style: term.Good, Text: f.Glyphs.Ready},
		string(watch.NotReady): {Style: term.Alarm, Text: "X"},
		string(watch.Unknown):  {Style: term.Alarm, Text: "?"},
		roster.Late:            {Style: term.Warn, Text: "L"},
		roster.Pressure:        {Style: term.Warn, Text: "P"},
		roster.Cordoned:        {Style: term.Accent, Text: "c"},
		roster.Recovered:       {Style: term.Warn, Text: "r"},
		roster.Deleted:         {Style: term.Faint, Text: "-"},
	}}
}

func (p statePalette) title() string { return "Map of " + words.Count(len(p.frame.AllNodes), "node") }

func (p statePalette) cell(n *roster.Node) term.Span {
	if n.State == string(watch.Ready) && n.Troubled() {
		return hasFindingEntry.cell
	}
	return p.byState[n.State]
}

func (p statePalette) summary(nodes []*roster.Node) term.Line {
	const noLabel = ""
	total := roster.NodeTotal(noLabel, nodes)
	line := frame.StateStyle(total).Text("%s", total.State)
	if !workload.SeesAllPods(p.frame.Snapshot) || total.Allocatable.CPU <= 0 {
		return line
	}
	cpu := roster.Share(total.Requested.CPU, total.Allocatable.CPU)
	// Share is negative if no allocatable memory is known.
	memory := max(0, roster.Share(total.Requested.Memory, total.Allocatable.Memory))
	return line.And(term.Faint, "; %s; requested: CPU %.0f%%, memory %.0f%%",
		words.Count(total.PodCount, "pod"), 100*cpu, 100*memory)
}

func (p statePalette) detail(n *roster.Node) term.Line {
	if findings := p.frame.FindingsAbout(watch.NodeRef(n.Name)); len(findings) > 0 {
		return term.SeverityStyle(findings[0].Severity).Text("%s", findings[0].Summary)
	}
	known := strings.Fields(n.Zone + " " + n.Pool + " " + n.Version)
	return frame.StateStyle(n).Text("%s", n.State).And(term.Faint, "  %s", strings.Join(known, "  "))
}

func (p statePalette) legend() []legendEntry {
	var entries []legendEntry
	for _, state := range slices.Sorted(maps.Keys(p.byState)) {
		entries = append(entries, legendEntry{p.byState[state], state})
	}
	return append(entries, hasFindingEntry)
}

// A placementPalette shows how a DaemonSet runs on each node.
type placementPalette struct {
	table  *placement.Table
	byNode map[string]placement.Row
	// current is for a pod of the current revision.
	current legendEntry
	// earlier has an entry for each earlier revision that still has pods. Its cell is the last digit of its number.
	earlier       []legendEntry
	earlierByHash map[string]legendEntry
}

var (
	unknownRevisionEntry = legendEntry{term.Span{Style: term.Accent, Text: "o"}, "an older revision"}
	startingEntry        = legendEntry{term.Span{Style: term.Warn, Text: "s"}, "starting"}
	notRunningEntry      = legendEntry{term.Span{Style: term.Alarm, Text: "X"}, "not running"}
	nodeDownEntry        = legendEntry{term.Span{Style: term.Bad, Text: "?"}, "node down"}
	notTargetEntry       = legendEntry{term.Span{Style: term.Faint, Text: "-"}, "not meant to run"}
)

func newPlacementPalette(f *frame.Frame, table *placement.Table) *placementPalette {
	p := &placementPalette{
		table: table, byNode: map[string]placement.Row{}, earlierByHash: map[string]legendEntry{},
		current: legendEntry{term.Span{Style: term.Good, Text: f.Glyphs.Ready}, "up to date"},
	}
	for _, row := range table.Rows() {
		p.byNode[row.Node] = row
	}
	for i, revision := range workload.RolloutOf(f.Snapshot, table.DaemonSetRecord) {
		if i == 0 {
			p.current.meaning = fmt.Sprintf("revision %d, the current", revision.Number)
		} else if revision.Pods > 0 {
			cell := term.Span{Style: term.Accent, Text: fmt.Sprint(revision.Number % 10)}
			entry := legendEntry{cell, fmt.Sprint("revision ", revision.Number)}
			p.earlier = append(p.earlier, entry)
			p.earlierByHash[revision.Hash] = entry
		}
	}
	return p
}

// entryFor chooses the node's cell by the state of the DaemonSet's pod there and, if that runs, by its revision.
func (p *placementPalette) entryFor(n *roster.Node) legendEntry {
	row := p.byNode[n.Name]
	switch row.State {
	case placement.Runs:
		if !p.table.Outdated(row.Pod) {
			return p.current
		}
		if entry, known := p.earlierByHash[row.Pod.TemplateHash]; known {
			return entry
		}
		return unknownRevisionEntry
	// The state is empty for a node that has no row in the table.
	case "", placement.NotSelected, placement.Tainted, placement.NotInDump:
		return notTargetEntry
	case placement.NodeDown:
		return nodeDownEntry
	case placement.Starting, placement.Missing, placement.Terminating:
		return startingEntry
	}
	return notRunningEntry
}

func (p *placementPalette) title() string { return "Map of " + p.table.Ref().String() }

func (p *placementPalette) cell(n *roster.Node) term.Span { return p.entryFor(n).cell }

func (p *placementPalette) summary(nodes []*roster.Node) term.Line {
	var targets, running, updated int
	for _, n := range nodes {
		entry := p.entryFor(n)
		if entry != notTargetEntry {
			targets++
		}
		if p.byNode[n.Name].State == placement.Runs {
			running++
		}
		if entry == p.current {
			updated++
		}
	}
	style := term.Good
	if running < targets {
		style = term.Warn
	}
	return style.Text("runs on %d of %d", running, targets).And(term.Faint, "; %d up to date", updated)
}

func (p *placementPalette) detail(n *roster.Node) term.Line {
	return term.Normal.Text("%s: %s", p.entryFor(n).meaning, p.byNode[n.Name].Reason)
}

func (p *placementPalette) legend() []legendEntry {
	return slices.Concat([]legendEntry{p.current}, p.earlier,
		[]legendEntry{unknownRevisionEntry, startingEntry, notRunningEntry, nodeDownEntry, notTargetEntry})
}
