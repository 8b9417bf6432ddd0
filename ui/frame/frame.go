// Package frame is a diagnosis as the screen wants it, and the pictures that panes and pages share.
package frame

import (
	"cmp"
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Frame is a diagnosis, as the view wants it. It never changes.
type Frame struct {
	View
	*diagnose.Diagnosis
	VisibleFindings []*finding.Finding // those that are not muted or in another namespace
	Muted           int
	Returned        []apply.Return
	Leftovers       []string // of fixes that were cut off
	HistoryErr      error
	Problems        int
	Stories         []report.Story
	Effects         map[*finding.Finding][]report.Effect // of each story, by its root
	// Drains is the progress on every node that is being drained, and Ours the drains that were begun here.
	Drains    []drain.Progress
	OwnDrains []session.Drain
	// AllNodes is by name, and RankedNodes has the worst first. Of those, MatchedNodes are the ones that the view admits.
	AllNodes, RankedNodes, MatchedNodes []*roster.Node
	// PlaceTotals are the totals of the zones, or else of the pools.
	PlaceTotals []*roster.Node
	// DaemonSetRows are the DaemonSets of the namespace, the worst first.
	DaemonSetRows []*roster.DaemonSet
	// NodeNameSet shortens those of nodes, and DaemonSetNameSet those of DaemonSets.
	NodeNameSet, DaemonSetNameSet *words.NameSet
	Worst                         map[watch.Ref]int // 1 + the rank of an object's worst finding

	// rows has the snapshot's order of nodes, and order the places in it of AllNodes.
	rows  []*roster.Node
	order []int
	marks []mark
}

func New(v View, d *diagnose.Diagnosis) *Frame { return new(Frame).successor(v, d) }

// successor takes over from the last frame what has not changed.
func (last *Frame) successor(v View, d *diagnose.Diagnosis) *Frame {
	f := &Frame{View: v, Diagnosis: d, HistoryErr: v.Session.HistoryErr()}
	f.VisibleFindings, f.Muted = v.Session.VisibleFindings(d.Findings, v.Namespace)
	if f.CannotFix() == "" {
		f.Returned = v.Session.Fixer.Returned(d)
		f.Leftovers = v.Session.Fixer.Leftovers(d)
	}
	f.Worst, f.Stories = roster.WorstFindingsOf(f.VisibleFindings), report.Stories(f.VisibleFindings)
	f.Problems, f.Effects = report.CountProblems(f.Stories), map[*finding.Finding][]report.Effect{}
	for _, story := range f.Stories {
		f.Effects[story[0]] = report.EffectsWithImpactFirst(story)
	}
	f.rows, f.DaemonSetRows = roster.Nodes(d.Snapshot, v.Window, f.Worst, last.rows), roster.DaemonSets(d, v.Namespace, f.Worst)
	nodes, daemons := make([]string, len(f.rows)), make([]string, len(d.DaemonSets))
	for i, n := range f.rows {
		nodes[i] = n.Name
	}
	for i, ds := range d.DaemonSets {
		daemons[i] = ds.Ref().String()
	}
	f.NodeNameSet, f.DaemonSetNameSet = last.NodeNameSet.Next(nodes), last.DaemonSetNameSet.Next(daemons)
	if f.order = last.order; f.NodeNameSet != last.NodeNameSet {
		f.order = roster.NaturalOrder(nodes)
	}
	f.AllNodes = make([]*roster.Node, len(f.rows))
	for i, at := range f.order {
		f.AllNodes[i] = f.rows[at]
	}
	f.RankedNodes, f.PlaceTotals = roster.WorstFirst(f.AllNodes), roster.PlaceTotals(f.AllNodes)
	f.marks = f.findMarks()
	f.findDrains()
	return f.searched(v.Search)
}

// searched returns the frame under another search, without ranking anything again.
func (f Frame) searched(pattern string) *Frame {
	f.Search, f.MatchedNodes = pattern, f.MatchingNodes(pattern, f.RankedNodes)
	return &f
}

// MatchingNodes keeps those that the pattern admits, and only faults if the view asks for that.
func (f *Frame) MatchingNodes(pattern string, nodes []*roster.Node) []*roster.Node {
	if f.FaultsOnly {
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *roster.Node) bool { return !n.Troubled() })
	}
	return roster.SearchNodes(pattern, nodes)
}

// MatchingDaemonSets is the same for the DaemonSets.
func (f *Frame) MatchingDaemonSets(pattern string) []*roster.DaemonSet {
	return roster.SearchDaemonSets(pattern, slices.DeleteFunc(slices.Clone(f.DaemonSetRows), func(d *roster.DaemonSet) bool {
		return f.FaultsOnly && f.Worst[d.Ref()] <= 1
	}))
}

// NameWidth is how long a name may be in a sentence. It moves in steps, since each is worked out anew.
func NameWidth(width int) int { return 20 * max(1, width/70) }

// ShortenNames shortens the names of nodes in a sentence, the more so the narrower it is shown. Commands stay as they are.
func (f *Frame) ShortenNames(l term.Line, width int) term.Line {
	l = slices.Clone(l)
	for i, span := range l {
		if span.Style != term.Accent {
			l[i].Text = f.NodeNameSet.Within(span.Text, NameWidth(width))
		}
	}
	return l
}

// Next is the frame for a later view or diagnosis.
func (f *Frame) Next(v View, d *diagnose.Diagnosis) *Frame {
	if f != nil && d == f.Diagnosis && v.Search != f.Search {
		was := f.View
		was.Search = v.Search
		if was == v {
			return f.searched(v.Search)
		}
	}
	return cmp.Or(f, &Frame{}).successor(v, d)
}

// CannotChange says why nothing can be changed from this frame, or is empty.
func (f *Frame) CannotChange() string {
	switch {
	case f.Session.Fixer == nil:
		return "this is a file, not a cluster"
	case !f.At.IsZero():
		return "this is the past; n returns to now"
	}
	return ""
}

// CannotFix also refuses while the diagnosis may be out of date.
func (f *Frame) CannotFix() string {
	if _, stale := f.InState(watch.Stale); stale && f.CannotChange() == "" {
		return "no fix is offered while the data is stale"
	}
	return f.CannotChange()
}

// Symptoms lists all that follows from g.
func (f *Frame) Symptoms(g *finding.Finding) (all []*finding.Finding) {
	under := map[string]bool{g.ID: true}
	for _, other := range f.Findings {
		if under[other.Cause] {
			under[other.ID], all = true, append(all, other)
		}
	}
	return all
}

// FindPod looks among the living, then among those that history still holds.
func (f *Frame) FindPod(ref watch.Ref) (p *watch.Pod, exists bool) {
	for p := range f.Pods() {
		if p.Name == ref.Name && p.Namespace == ref.Namespace {
			return p, true
		}
	}
	for _, r := range slices.Backward(f.Reversals) {
		if r.Pod.Ref() == ref {
			return r.Pod, false
		}
	}
	for _, d := range f.DaemonSets {
		for _, e := range d.Ended {
			if e.Pod.Ref() == ref {
				return e.Pod, false
			}
		}
	}
	return nil, false
}

// SameEpisode follows a finding into this frame, where a later episode may have taken its ID. It is nil if there is none.
func (f *Frame) SameEpisode(g *finding.Finding) *finding.Finding {
	now := f.Finding(g.ID)
	if now != nil && !g.Active() && now.Since.After(g.Since) {
		return g
	}
	return now
}
