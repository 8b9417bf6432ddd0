package page

import (
	"kubevitals/diagnose/foresee"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A forecastPalette shows what would become of a DaemonSet on each node.
type forecastPalette struct {
	daemonSet watch.Ref
	byNode    map[string]foresee.Node
}

func forecastMap(d *foresee.DaemonSet) *Page {
	colours := forecastPalette{daemonSet: d.Object, byNode: map[string]foresee.Node{}}
	for _, n := range d.Nodes {
		colours.byNode[n.Name] = n
	}
	return newMap(func(*frame.Frame) (palette, string) { return colours, "" })
}

var (
	gainsEntry    = legendEntry{term.Span{Style: term.Good, Text: "+"}, "starts"}
	restartsEntry = legendEntry{term.Span{Style: term.Good, Text: "r"}, "restarts"}
	keepsEntry    = legendEntry{term.Span{Style: term.Good, Text: "="}, "stays"}
	preemptsEntry = legendEntry{term.Span{Style: term.Warn, Text: "P"}, "preempts"}
	exposedEntry  = legendEntry{term.Span{Style: term.Warn, Text: "!"}, "until replaced"}
	losesEntry    = legendEntry{term.Span{Style: term.Warn, Text: "L"}, "leaves"}
	failsEntry    = legendEntry{term.Span{Style: term.Alarm, Text: "X"}, "cannot run"}
)

func (p forecastPalette) entryFor(n *roster.Node) legendEntry {
	foreseen := p.byNode[n.Name]
	switch outcome := foreseen.Outcome; {
	case outcome.Fails():
		return failsEntry
	case len(foreseen.Preempts) > 0:
		return preemptsEntry
	}
	entry, listed := map[foresee.Outcome]legendEntry{
		foresee.Gains: gainsEntry, foresee.Restarts: restartsEntry, foresee.Keeps: keepsEntry,
		foresee.Exposed: exposedEntry, foresee.Loses: losesEntry, foresee.NodeDown: nodeDownEntry,
	}[foreseen.Outcome]
	if !listed {
		return notTargetEntry
	}
	return entry
}

func (p forecastPalette) title() string { return "If applied: " + p.daemonSet.String() }

func (p forecastPalette) cell(n *roster.Node) term.Span { return p.entryFor(n).cell }

func (p forecastPalette) summary(nodes []*roster.Node) term.Line {
	var running, failing int
	for _, n := range nodes {
		if outcome := p.byNode[n.Name].Outcome; outcome.Runs() {
			running++
		} else if outcome.Fails() {
			failing++
		}
	}
	if failing > 0 {
		return term.Warn.Text("would run on %d, and fail on %d", running, failing)
	}
	return term.Good.Text("would run on %d of %d", running, len(nodes))
}

func (p forecastPalette) detail(n *roster.Node) term.Line {
	foreseen := p.byNode[n.Name]
	line := term.Normal.Text("%s", p.entryFor(n).meaning)
	if foreseen.Reason != "" {
		line = line.And(term.Normal, ": %s", foreseen.Reason)
	}
	for _, victim := range foreseen.Preempts {
		line = line.And(term.Normal, " %s", victim)
	}
	return line
}

func (p forecastPalette) legend() []legendEntry {
	return []legendEntry{
		gainsEntry, restartsEntry, keepsEntry, preemptsEntry, exposedEntry, losesEntry, failsEntry, nodeDownEntry,
		notTargetEntry,
	}
}
