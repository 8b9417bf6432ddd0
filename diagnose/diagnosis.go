package diagnose

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/story"
	"kubevitals/watch"
)

// A Diagnosis is a snapshot with what was found in it. It never changes.
type Diagnosis struct {
	*watch.Snapshot
	// Findings hold now. They are worst first, each followed by its symptoms.
	Findings []*finding.Finding
	// Ended lists what has stopped holding, as it was at its worst, latest first.
	Ended []*finding.Finding

	tables   []*placement.Table // nil until nodes, pods and DaemonSets are all known
	ids      map[string]*finding.Finding
	about    map[watch.Ref][]*finding.Finding
	episodes []story.Episode
	forgot   bool
}

// Limits names those that have been reached, at the cost of findings or their evidence.
func (d *Diagnosis) Limits() []string {
	reached := []string{d.Overflow}
	if events := d.Streams[watch.Events]; events.State == watch.Live {
		reached = append(reached, events.Reason)
	}
	if d.forgot {
		reached = append(reached, fmt.Sprintf("only %d ended findings are kept", story.MaxEnded+len(d.Nodes)))
	}
	return slices.DeleteFunc(reached, func(s string) bool { return s == "" })
}

// Finding returns the one with that ID, active or ended, or nil.
func (d *Diagnosis) Finding(id string) *finding.Finding { return d.ids[id] }

// About returns the active findings on an object, worst story first.
func (d *Diagnosis) About(object watch.Ref) []*finding.Finding {
	return d.about[object]
}

// Table returns that DaemonSet's placement, or nil.
func (d *Diagnosis) Table(ref watch.Ref) *placement.Table { return d.view().Table(ref) }

// LogCommand reads the kubelet's log of a node that does not serve it.
func (d *Diagnosis) LogCommand(node string) string { return shell.ReadLog(d.view(), node) }

// FetchCommand is what to run on such a node, in its shell, for the lines of all the programs that we read.
func (d *Diagnosis) FetchCommand(node string) string { return shell.FetchLog(d.view(), node) }

// All returns every episode of everything that has held, each as it was at its worst, in story order.
// Causes are linked afresh, since a symptom may have come and gone before its cause was known.
func (d *Diagnosis) All() []*finding.Finding { return d.history(d.view()) }

func (d *Diagnosis) history(v *facts.View) []*finding.Finding {
	accounts := make([]*rule.Candidate, len(d.episodes))
	for i := range d.episodes {
		accounts[i] = d.episodes[i].Account()
	}
	return story.Link(v, accounts)
}

// view is a new one each time, since a diagnosis is shared between goroutines.
func (d *Diagnosis) view() *facts.View { return &facts.View{Snapshot: d.Snapshot, Tables: d.tables} }

// index fills in Ended and the lookups, given the findings that are over.
func (d *Diagnosis) index(past []*finding.Finding) {
	d.ids, d.about = finding.ByID(d.Findings), map[watch.Ref][]*finding.Finding{}
	for _, f := range d.Findings {
		d.about[f.Object] = append(d.about[f.Object], f)
	}
	for object, about := range d.about {
		d.about[object] = slices.Clip(about) // Appending to the result must not change the diagnosis.
	}
	for _, f := range past {
		if d.ids[f.ID] == nil {
			d.ids[f.ID], d.Ended = f, append(d.Ended, f)
		}
	}
	slices.SortStableFunc(d.Ended, func(a, b *finding.Finding) int { return b.Until.Compare(a.Until) })
}
