package page

import (
	"cmp"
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
	finding := legendEntry{term.Span{Style: term.Warn, Text: "!"}, "has a finding"}
	states := map[string]term.Span{
		string(watch.Ready):    {Style: term.Good, Text: f.Glyphs.Ready},
		string(watch.NotReady): {Style: term.Alarm, Text: "X"},
		string(watch.Unknown):  {Style: term.Alarm, Text: "?"},
		roster.Late:            {Style: term.Warn, Text: "L"},
		roster.Pressure:        {Style: term.Warn, Text: "P"},
		roster.Cordoned:        {Style: term.Accent, Text: "c"},
		roster.Recovered:       {Style: term.Warn, Text: "r"},
		roster.Deleted:         {Style: term.Faint, Text: "-"},
	}
	p := palette{title: "Map of " + words.Count(len(f.AllNodes), "node")}
	for _, state := range slices.Sorted(maps.Keys(states)) {
		p.legend = append(p.legend, legendEntry{states[state], state})
	}
	p.legend = append(p.legend, finding)
	p.cell = func(n *roster.Node) term.Span {
		return words.Either(n.State == string(watch.Ready) && n.Troubled(), finding.cell, states[n.State])
	}
	p.count = func(nodes []*roster.Node) term.Line {
		total := roster.NodeTotal("", nodes)
		l := frame.StateStyle(total).Text("%s", total.State)
		if workload.SeesAll(f.Snapshot) && total.Allocatable.CPU > 0 {
			l = l.And(term.Faint, "; %s; requested: CPU %.0f%%, memory %.0f%%", words.Count(total.PodCount, "pod"),
				100*roster.Share(total.Requested.CPU, total.Allocatable.CPU),
				100*max(0, roster.Share(total.Requested.Memory, total.Allocatable.Memory)))
		}
		return l
	}
	p.detail = func(n *roster.Node) term.Line {
		if about := f.About(watch.NodeRef(n.Name)); len(about) > 0 {
			return term.SeverityStyle(about[0].Severity).Text("%s", about[0].Summary)
		}
		return frame.StateStyle(n).Text("%s", n.State).
			And(term.Faint, "  %s", strings.Join(strings.Fields(n.Zone+" "+n.Pool+" "+n.Version), "  "))
	}
	return p
}

// byPlacement marks a pod of an earlier revision with the last digit of its number.
func byPlacement(f *frame.Frame, t *placement.Table) palette {
	history, rows := workload.RolloutOf(f.Snapshot, t.DaemonSetRecord), map[string]placement.Row{}
	for _, row := range t.Rows() {
		rows[row.Node] = row
	}
	current := legendEntry{term.Span{Style: term.Good, Text: f.Glyphs.Ready}, "up to date"}
	old := legendEntry{term.Span{Style: term.Accent, Text: "o"}, "an older revision"}
	starting := legendEntry{term.Span{Style: term.Warn, Text: "s"}, "starting"}
	failing := legendEntry{term.Span{Style: term.Alarm, Text: "X"}, "not running"}
	down := legendEntry{term.Span{Style: term.Bad, Text: "?"}, "node down"}
	elsewhere := legendEntry{term.Span{Style: term.Faint, Text: "-"}, "not meant to run"}
	p, numbered := palette{title: "Map of " + t.Ref().String()}, map[string]legendEntry{}
	for i, r := range history {
		if i == 0 {
			current.means = fmt.Sprintf("revision %d, the current", r.Number)
		} else if r.Pods > 0 {
			numbered[r.Hash] = legendEntry{
				term.Span{Style: term.Accent, Text: fmt.Sprint(r.Number % 10)}, fmt.Sprint("revision ", r.Number),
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
	p.cell = func(n *roster.Node) term.Span { return entry(n).cell }
	p.count = func(nodes []*roster.Node) term.Line {
		var targets, running, updated int
		for _, n := range nodes {
			targets += words.Bit(entry(n) != elsewhere)
			running, updated = running+words.Bit(rows[n.Name].State == placement.Runs), updated+words.Bit(entry(n) == current)
		}
		return words.Either(running < targets, term.Warn, term.Good).Text("runs on %d of %d", running, targets).
			And(term.Faint, "; %d up to date", updated)
	}
	p.detail = func(n *roster.Node) term.Line {
		return term.Normal.Text("%s: %s", entry(n).means, rows[n.Name].Reason)
	}
	return p
}
