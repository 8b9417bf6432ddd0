// Package frame prepares a diagnosis for the screen, and draws the parts that panes and pages share.
//
// A [View] is what the user has asked to see: a cluster, a moment, a search. A [Frame] is one diagnosis under one view,
// with its findings filtered and its nodes ranked. Frames are built off the event goroutine and never change, so panes
// and pages only read them.
//
// The shared parts are the screen's [Header], the timeline of a node's readiness, and the tables that [NodeTable] and
// [DaemonSetTable] make from the columns of package roster.
package frame

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/past"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A Frame is a diagnosis, prepared for one view. It never changes.
type Frame struct {
	View
	*diagnose.Diagnosis

	digest

	// Muted counts the findings that a mute hides.
	Muted int
	// MatchedNodes are the ranked nodes that the view's search and its FaultsOnly admit.
	MatchedNodes []*roster.Node
	// Remembered lists the incidents from before we came that the home screen tells of, the latest first.
	Remembered []past.Incident

	// Returned lists the machines that registered again after a fix deleted their Node.
	Returned []apply.ReturnedNode
	// Leftovers has a sentence for each interrupted fix that has left nodes cordoned.
	Leftovers []string
	// HistoryErr is why the history is not being kept on disk.
	HistoryErr error

	// Drains is the progress on every node that is being drained, and OwnDrains are the drains that were begun here.
	Drains    []drain.Progress
	OwnDrains []session.Drain

	// pastOutages counts each node's remembered outages. Those are the latest incidentsInWindow incidents' outages.
	pastOutages       map[string]int
	incidentsInWindow int
}

// New builds a frame from scratch.
func New(v View, d *diagnose.Diagnosis) *Frame { return build(v, d, &Frame{}) }

// Next builds the frame for a later view or diagnosis, and reuses what has not changed since f. f may be nil.
func (f *Frame) Next(v View, d *diagnose.Diagnosis) *Frame {
	if f == nil {
		return New(v, d)
	}
	return build(v, d, f)
}

func build(v View, d *diagnose.Diagnosis, previous *Frame) *Frame {
	f := &Frame{View: v, Diagnosis: d, HistoryErr: v.Session.HistoryErr()}
	if f.CannotFix() == "" {
		f.Returned = v.Session.Fixer.ReturnedNodes(d)
		f.Leftovers = v.Session.Fixer.Leftovers(d)
	}
	f.VisibleFindings, f.Muted = v.Session.VisibleFindings(d.Findings, v.Namespace)
	f.buildPast(previous)
	if f.hasDigestOf(previous) {
		f.digest = previous.digest
	} else {
		f.buildDigest(previous)
	}
	f.MatchedNodes = f.MatchingNodes(v.Search, f.RankedNodes)
	f.buildDrains()
	return f
}

// MatchingNodes returns the nodes that match the pattern. Under FaultsOnly, it leaves out the nodes that are well.
func (f *Frame) MatchingNodes(pattern string, nodes []*roster.Node) []*roster.Node {
	if !f.FaultsOnly {
		return roster.SearchNodes(pattern, nodes)
	}
	var troubled []*roster.Node
	for _, n := range nodes {
		if n.Troubled() {
			troubled = append(troubled, n)
		}
	}
	return roster.SearchNodes(pattern, troubled)
}

// MatchingDaemonSets returns the DaemonSets that match the pattern. Under FaultsOnly, it leaves out the healthy ones.
func (f *Frame) MatchingDaemonSets(pattern string) []*roster.DaemonSet {
	rows := make([]*roster.DaemonSet, 0, len(f.DaemonSetRows))
	for _, d := range f.DaemonSetRows {
		if !f.FaultsOnly || d.Troubled() {
			rows = append(rows, d)
		}
	}
	return roster.SearchDaemonSets(pattern, rows)
}

// NameWidth is how long a node's name may be in a sentence of that width. It grows in steps, since the short names are
// worked out anew for each width that it returns.
func NameWidth(lineWidth int) int {
	const nameStep, lineStep = 20, 70
	return nameStep * max(1, lineWidth/lineStep)
}

// ShortenNames shortens the names of nodes in a line, the more so the narrower the line is shown.
// Spans in the Accent style are commands, and stay as they are.
func (f *Frame) ShortenNames(l term.Line, width int) term.Line {
	l = slices.Clone(l)
	for i, span := range l {
		if span.Style != term.Accent {
			l[i].Text = f.NodeNameSet.ShortenIn(span.Text, NameWidth(width))
		}
	}
	return l
}

// CannotChange says why nothing can be changed from this frame, or is empty.
func (f *Frame) CannotChange() string {
	switch {
	case f.Session.Fixer == nil:
		return "this is a file, not a cluster"
	case f.InPast():
		return "this is the past; n returns to now"
	}
	return ""
}

// CannotFix is like CannotChange, and also gives a reason while the diagnosis may be out of date.
func (f *Frame) CannotFix() string {
	if why := f.CannotChange(); why != "" {
		return why
	}
	if _, stale := f.InState(watch.Stale); stale {
		return "no fix is offered while the data is stale"
	}
	return ""
}

// Symptoms lists all the findings that follow from a cause, directly or not.
func (f *Frame) Symptoms(cause *finding.Finding) []*finding.Finding {
	var symptoms []*finding.Finding
	inStory := map[string]bool{cause.ID: true}
	candidates := f.Findings
	if cause.Remembered != nil {
		candidates = f.Before.IncidentOf(cause.ID)
	} else if !cause.Active() {
		return f.endedSymptoms(cause)
	}
	for _, other := range candidates { // Causes come before their symptoms.
		if inStory[other.Cause] {
			inStory[other.ID] = true
			symptoms = append(symptoms, other)
		}
	}
	return symptoms
}

// endedSymptoms lists the symptoms that an ended finding had while it lasted.
func (f *Frame) endedSymptoms(root *finding.Finding) []*finding.Finding {
	var symptoms []*finding.Finding
	var collect func(cause *finding.Finding)
	collect = func(cause *finding.Finding) {
		for _, e := range f.Ended {
			if e.Cause != cause.ID || slices.Contains(symptoms, e) {
				continue
			}
			sameEpisode := e.Since.Before(root.Until) && e.Until.After(root.Since)
			if sameEpisode {
				symptoms = append(symptoms, e)
				collect(e)
			}
		}
	}
	collect(root)
	return symptoms
}

// FindPod looks among the pods that exist, and then among the deleted pods that the history still holds.
func (f *Frame) FindPod(ref watch.Ref) (pod *watch.Pod, exists bool) {
	for p := range f.Pods() {
		if p.Name == ref.Name && p.Namespace == ref.Namespace {
			return p, true
		}
	}
	for _, reversal := range slices.Backward(f.Reversals) { // pods that left the phase Succeeded or Failed
		if reversal.Pod.Ref() == ref {
			return reversal.Pod, false
		}
	}
	for _, ds := range f.DaemonSets {
		for _, ended := range ds.Ended {
			if ended.Pod.Ref() == ref {
				return ended.Pod, false
			}
		}
	}
	return nil, false
}

// SameEpisode returns this frame's version of a finding from an earlier frame, or nil if this frame has none.
// If the finding had ended and a later episode has taken its ID, it returns the ended finding itself.
func (f *Frame) SameEpisode(earlier *finding.Finding) *finding.Finding {
	current := f.Finding(earlier.ID)
	if current != nil && !earlier.Active() && current.Since.After(earlier.Since) {
		return earlier
	}
	return current
}
