package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/rollout"
	"kubevitals/internal/words"
	"kubevitals/internal/workload"
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/roster"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/table"
	"kubevitals/watch"
)

// palette says why there is no map, if there is none.
func (m *nodeMap) palette(f *frame.Frame) (_ palette, why string) {
	switch t := f.Table(m.daemonSet); {
	case !f.Has(watch.Nodes):
		return palette{}, "nodes " + f.Streams[watch.Nodes].Why()
	case len(f.AllNodes) == 0:
		return palette{}, "This cluster has no nodes."
	case m.daemonSet.Name == "":
		return byState(f), ""
	case t == nil:
		return palette{}, "Where " + m.daemonSet.String() + " runs is not known."
	default:
		return byPlacement(f, t), ""
	}
}

func byState(f *frame.Frame) palette {
	finding := legendEntry{style.Span{Style: style.Warn, Text: "!"}, "has a finding"}
	states := map[string]style.Span{
		string(watch.Ready):    {Style: style.Good, Text: f.Glyphs.Ready},
		string(watch.NotReady): {Style: style.Alarm, Text: "X"},
		string(watch.Unknown):  {Style: style.Alarm, Text: "?"},
		roster.Late:            {Style: style.Warn, Text: "L"},
		roster.Pressure:        {Style: style.Warn, Text: "P"},
		roster.Cordoned:        {Style: style.Accent, Text: "c"},
		roster.Recovered:       {Style: style.Warn, Text: "r"},
		roster.Deleted:         {Style: style.Faint, Text: "-"},
	}
	p := palette{title: "Map of " + words.Count(len(f.AllNodes), "node")}
	for _, state := range slices.Sorted(maps.Keys(states)) {
		p.legend = append(p.legend, legendEntry{states[state], state})
	}
	p.legend = append(p.legend, finding)
	p.cell = func(n *roster.Node) style.Span {
		return words.Either(n.State == string(watch.Ready) && n.Troubled(), finding.cell, states[n.State])
	}
	p.count = func(nodes []*roster.Node) style.Line {
		total := roster.Total("", nodes)
		l := table.StateLook(total).Text("%s", total.State)
		if workload.SeesAll(f.Snapshot) && total.Allocatable.CPU > 0 {
			l = l.And(style.Faint, "; %s; requested: CPU %.0f%%, memory %.0f%%", words.Count(total.Count, "pod"),
				100*roster.Share(total.Requested.CPU, total.Allocatable.CPU),
				100*max(0, roster.Share(total.Requested.Memory, total.Allocatable.Memory)))
		}
		return l
	}
	p.detail = func(n *roster.Node) style.Line {
		if about := f.About(watch.NodeRef(n.Name)); len(about) > 0 {
			return style.OfSeverity(about[0].Severity).Text("%s", about[0].Summary)
		}
		return table.StateLook(n).Text("%s", n.State).
			And(style.Faint, "  %s", strings.Join(strings.Fields(n.Zone+" "+n.Pool+" "+n.Version), "  "))
	}
	return p
}

// byPlacement marks a pod of an earlier revision with the last digit of its number.
func byPlacement(f *frame.Frame, t *placement.Table) palette {
	history, rows := rollout.Of(f.Snapshot, t.DaemonSetRecord), map[string]placement.Row{}
	for _, row := range t.Rows() {
		rows[row.Node] = row
	}
	current := legendEntry{style.Span{Style: style.Good, Text: f.Glyphs.Ready}, "up to date"}
	old := legendEntry{style.Span{Style: style.Accent, Text: "o"}, "an older revision"}
	starting := legendEntry{style.Span{Style: style.Warn, Text: "s"}, "starting"}
	failing := legendEntry{style.Span{Style: style.Alarm, Text: "X"}, "not running"}
	down := legendEntry{style.Span{Style: style.Bad, Text: "?"}, "node down"}
	elsewhere := legendEntry{style.Span{Style: style.Faint, Text: "-"}, "not meant to run"}
	p, numbered := palette{title: "Map of " + t.Ref().String()}, map[string]legendEntry{}
	for i, r := range history {
		if i == 0 {
			current.means = fmt.Sprintf("revision %d, the current", r.Number)
		} else if r.Pods > 0 {
			numbered[r.Hash] = legendEntry{
				style.Span{Style: style.Accent, Text: fmt.Sprint(r.Number % 10)}, fmt.Sprint("revision ", r.Number),
			}
			p.legend = append(p.legend, numbered[r.Hash])
		}
	}
	p.legend = slices.Concat([]legendEntry{current}, p.legend, []legendEntry{old, starting, failing, down, elsewhere})
	entry := func(n *roster.Node) legendEntry {
		switch row := rows[n.Name]; row.State {
		case placement.Runs:
			return words.Either(t.Outdated(row.Pod), cmp.Or(numbered[row.Pod.Template], old), current)
		case "", placement.NotSelected, placement.Tainted, placement.NotInDump:
			return elsewhere
		case placement.NodeDown:
			return down
		case placement.Starting, placement.Missing, placement.Terminating:
			return starting
		}
		return failing
	}
	p.cell = func(n *roster.Node) style.Span { return entry(n).cell }
	p.count = func(nodes []*roster.Node) style.Line {
		var targets, running, updated int
		for _, n := range nodes {
			targets += words.Bit(entry(n) != elsewhere)
			running, updated = running+words.Bit(rows[n.Name].State == placement.Runs), updated+words.Bit(entry(n) == current)
		}
		return words.Either(running < targets, style.Warn, style.Good).Text("runs on %d of %d", running, targets).
			And(style.Faint, "; %d up to date", updated)
	}
	p.detail = func(n *roster.Node) style.Line {
		return style.Normal.Text("%s: %s", entry(n).means, rows[n.Name].Reason)
	}
	return p
}
