// Package frame is a diagnosis as the screen wants it, and the pictures that panes and pages share.
package frame

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/internal/drain"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/internal/widget"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A Frame is a diagnosis, as the view wants it. It never changes.
type Frame struct {
	View
	*diagnose.Diagnosis
	Visible    []*diagnose.Finding // those that are not muted or in another namespace
	Muted      int
	Returned   []remedy.Return
	HistoryErr error
	Problems   int
	Stories    []report.Story
	// Drains is the progress on every node that is being drained, and Ours the drains that were begun here.
	Drains []drain.Progress
	Ours   []session.Drain
	// ranked has the worst node first. Of those, nodes are the ones that the search admits.
	ranked, Shown []*watch.NodeRecord
	Worst         map[watch.Ref]int // 1 + the rank of an object's worst finding
}

func New(v View, d *diagnose.Diagnosis) *Frame {
	f := &Frame{View: v, Diagnosis: d, HistoryErr: v.Session.Trouble(), Worst: map[watch.Ref]int{}}
	f.Visible, f.Muted = v.Session.Visible(d.Findings, v.Namespace)
	if f.CannotFix() == "" {
		f.Returned = v.Session.Fixer.Returned(d)
	}
	for _, finding := range f.Visible {
		f.Worst[finding.Object] = max(f.Worst[finding.Object], 1+finding.Severity.Rank())
	}
	f.Stories = report.Stories(f.Visible)
	f.Problems = report.Problems(f.Stories)
	f.rankNodes()
	f.findDrains()
	return f.searched(v.Search)
}

// searched returns the frame under another search, without ranking anything again.
func (f Frame) searched(pattern string) *Frame {
	f.Search, f.Shown = pattern, widget.Search(pattern, f.ranked, func(n *watch.NodeRecord) string { return n.Name })
	return &f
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
	return New(v, d)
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

func (f *Frame) rankNodes() {
	calm := make([]*watch.NodeRecord, 0, len(f.Nodes))
	weights := map[*watch.NodeRecord]int{}
	for _, n := range f.Nodes {
		if n.Node == nil && (len(n.Transitions) == 0 || f.Now.Sub(n.Since()) > f.Window) {
			continue
		}
		weight := 0
		if state := n.Readiness(); state != watch.Ready ||
			len(n.Transitions) > 1 && len(n.Departures(f.Now.Add(-f.Window))) > 0 {
			weight = words.Either(state == watch.Ready || state == watch.Absent, 1, 3)
		}
		if worst := f.Worst[watch.NodeRef(n.Name)]; worst > 1 {
			weight += 2 * worst
		}
		if weight > 0 {
			f.ranked, weights[n] = append(f.ranked, n), weight
		} else if !f.FaultsOnly {
			calm = append(calm, n)
		}
	}
	slices.SortStableFunc(f.ranked, func(a, b *watch.NodeRecord) int { return weights[b] - weights[a] })
	f.ranked = slices.Insert(calm, 0, f.ranked...)
}

// ShownDaemonSets lists those in the namespace that the search admits.
func (f *Frame) ShownDaemonSets() []*watch.DaemonSetRecord {
	all := slices.DeleteFunc(slices.Clone(f.DaemonSets), func(d *watch.DaemonSetRecord) bool {
		return f.Namespace != "" && d.Namespace != f.Namespace
	})
	slices.SortStableFunc(all, func(a, b *watch.DaemonSetRecord) int { return f.Worst[b.Ref()] - f.Worst[a.Ref()] })
	return widget.Search(f.Search, all, func(d *watch.DaemonSetRecord) string { return d.Ref().String() })
}

// NameWidth is a column for the longest name, within a share of the pane.
func NameWidth(longest, width int) int { return min(longest, max(8, width*2/5)) }

func LongestName(nodes []*watch.NodeRecord) (longest int) {
	for _, n := range nodes {
		longest = max(longest, len(n.Name))
	}
	return longest
}

// Symptoms lists all that follows from g.
func (f *Frame) Symptoms(g *diagnose.Finding) (all []*diagnose.Finding) {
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

// Episode follows a finding into this frame, where a later episode may have taken its ID. It is nil if there is none.
func (f *Frame) Episode(g *diagnose.Finding) *diagnose.Finding {
	now := f.Finding(g.ID)
	if now != nil && !g.Active() && now.Since.After(g.Since) {
		return g
	}
	return now
}
