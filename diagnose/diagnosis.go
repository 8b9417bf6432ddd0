package diagnose

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/story"
	"kubevitals/watch"
)

// A Diagnosis is a snapshot with what was found in it. It never changes.
type Diagnosis struct {
	*watch.Snapshot
	// Findings hold now. They are worst first, each followed by its symptoms.
	Findings []*finding.Finding
	// Ended lists what has stopped holding, as it was at its worst, the latest first.
	Ended []*finding.Finding
	// EarlySigns lists the signs of trouble on single nodes, whether or not they are findings yet.
	EarlySigns []facts.Watch
	// Before is what happened before we came. It is nil until that has been worked out.
	Before *Past

	// tables is nil until nodes, pods and DaemonSets are all known.
	tables   []*placement.Table
	byID     map[string]*finding.Finding
	byObject map[watch.Ref][]*finding.Finding
	episodes []story.Episode
	// forgot is set once ended episodes have been dropped.
	forgot bool
}

// Limits names the limits that have been reached, at the cost of findings or their evidence.
func (d *Diagnosis) Limits() []string {
	var reached []string
	// Overflow, and the Reason of a stream that is Live, are sentences about a limit on what was kept.
	if d.Overflow != "" {
		reached = append(reached, d.Overflow)
	}
	if events := d.Streams[watch.Events]; events.State == watch.Live && events.Reason != "" {
		reached = append(reached, events.Reason)
	}
	if d.forgot {
		reached = append(reached, fmt.Sprintf("only %d ended findings are kept", story.MaxEnded+len(d.Nodes)))
	}
	return reached
}

// Finding returns the finding with that ID, whether it is active, ended or remembered, or nil.
func (d *Diagnosis) Finding(id string) *finding.Finding {
	if f := d.byID[id]; f != nil || d.Before == nil {
		return f
	}
	return d.Before.byID[id]
}

// FindingsAbout returns the active findings on an object, in the order of Findings.
func (d *Diagnosis) FindingsAbout(object watch.Ref) []*finding.Finding { return d.byObject[object] }

// PlacementTable returns that DaemonSet's placement, or nil.
func (d *Diagnosis) PlacementTable(ref watch.Ref) *placement.Table { return d.View().Table(ref) }

// LogCommand returns the command that reads the kubelet's log of a node which does not serve it.
func (d *Diagnosis) LogCommand(node string) string { return shell.ReadLog(d.View(), node) }

// FetchCommand is what to run in such a node's shell for the lines of all the programs that we read.
// The zero span stands for the log's end.
func (d *Diagnosis) FetchCommand(node string, span watch.Span) string {
	return shell.FetchLog(d.View(), node, span)
}

// All returns every episode of everything that has held, each as it was at its worst, with each cause before its
// symptoms. Causes are linked afresh, since a symptom may have come and gone before its cause was known.
func (d *Diagnosis) All() []*finding.Finding { return d.linkEpisodes(d.View()) }

// AllWithPast is All, and the remembered incidents too. Some findings stay on for minutes after their trouble. If that
// trouble is a remembered one, it is told only once, as remembered.
func (d *Diagnosis) AllWithPast() []*finding.Finding {
	if d.Before == nil {
		return d.All()
	}
	var all []*finding.Finding
	isToldAsPast := false
	for _, f := range d.All() { // Causes come before their symptoms.
		if f.Cause == "" {
			isToldAsPast = d.Before.twinOf(f) != nil
		}
		if !isToldAsPast {
			all = append(all, f)
		}
	}
	for _, incident := range d.Before.Incidents {
		all = append(all, incident...)
	}
	return all
}

// IDInReport returns the ID under which AllWithPast tells of a finding.
func (d *Diagnosis) IDInReport(id string) string {
	if live := d.byID[id]; live != nil && d.Before != nil {
		if twin := d.Before.twinOf(live); twin != nil {
			return twin.Root().ID
		}
	}
	return id
}

func (d *Diagnosis) linkEpisodes(v *facts.View) []*finding.Finding {
	accounts := make([]*story.Account, len(d.episodes))
	for i := range d.episodes {
		accounts[i] = d.episodes[i].Account()
	}
	return story.Link(v, accounts)
}

// View returns the cluster as rules see it. It is a new view each time, since a diagnosis is shared between goroutines.
func (d *Diagnosis) View() *facts.View { return &facts.View{Snapshot: d.Snapshot, Tables: d.tables} }

// index fills in Ended and the lookups, given the findings that are over.
func (d *Diagnosis) index(ended []*finding.Finding) {
	d.byID = finding.ByID(d.Findings)
	d.byObject = map[watch.Ref][]*finding.Finding{}
	for _, f := range d.Findings {
		d.byObject[f.Object] = append(d.byObject[f.Object], f)
	}
	// Appending to the result of FindingsAbout must not change the diagnosis.
	for object, findings := range d.byObject {
		d.byObject[object] = slices.Clip(findings)
	}
	for _, f := range ended {
		if d.byID[f.ID] == nil {
			d.byID[f.ID] = f
			d.Ended = append(d.Ended, f)
		}
	}
	slices.SortStableFunc(d.Ended, func(a, b *finding.Finding) int { return b.Until.Compare(a.Until) })
}
