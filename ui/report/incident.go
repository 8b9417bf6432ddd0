package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// An Incident sums up a Story (a root cause with its symptoms) whose root is a warning or critical. Scripts rely on its
// JSON form.
type Incident struct {
	// Number counts from 1, in the order in which the incidents started. Limiting a report does not change it.
	Number int `json:"number"`
	// Finding is the ID of the story's root.
	Finding string `json:"finding"`
	// Severity is the highest in the story.
	Severity finding.Severity `json:"severity"`
	Start    time.Time        `json:"start"`
	// End is zero while the incident lasts.
	End time.Time `json:"end,omitzero"`
	// Nodes and DaemonSets name what the incident affected.
	Nodes      []string `json:"nodes"`
	DaemonSets []string `json:"daemonSets"`
	// Impact lists the workloads that had pods on its silent nodes.
	Impact []Impact `json:"impact,omitzero"`
	// Actions lists what was done to its nodes and DaemonSets while it lasted, and by whom.
	Actions []finding.Change `json:"actions,omitzero"`
}

// incidentsOf returns the numbered incidents of the stories. It is never nil, so that JSON shows an empty list.
func incidentsOf(stories []Story, v *facts.View) []Incident {
	incidents := []Incident{}
	for _, story := range stories {
		if story.IsProblem() {
			incident := story.incident()
			incident.Impact = story.Impacts(v.Now)
			incident.Actions = story.Actions(v)
			incidents = append(incidents, incident)
		}
	}
	slices.SortFunc(incidents, func(a, b Incident) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Finding, b.Finding))
	})
	for i := range incidents {
		incidents[i].Number = i + 1
	}
	return incidents
}

// incident sums up the story. The result has no number and no impact.
func (s Story) incident() Incident {
	root := s.Root()
	severity := root.Severity
	nodes := sets.New(root.Nodes...)
	daemonSets := sets.New[string]()
	for _, f := range s {
		if f.Severity.Rank() > severity.Rank() {
			severity = f.Severity
		}
		switch f.Object.Kind {
		case watch.KindNode:
			nodes.Insert(f.Object.Name)
		case watch.KindDaemonSet:
			daemonSets.Insert(f.Object.String())
		}
	}
	return Incident{
		Finding: root.ID, Severity: severity, Start: root.Since, End: root.End(),
		Nodes: sets.List(nodes), DaemonSets: sets.List(daemonSets),
	}
}

// Actions lists what was done from the story's start until just after its end, and by whom.
func (s Story) Actions(v *facts.View) []finding.Change {
	const lateRecord = 30 * time.Second // What ended it may be on record only after the end.
	in := s.incident()
	var daemonSets []watch.Ref
	for _, f := range s {
		if f.Object.Kind == watch.KindDaemonSet {
			daemonSets = append(daemonSets, f.Object)
		}
	}
	span := watch.Span{From: in.Start.Add(time.Second), To: cmp.Or(in.End, v.Now).Add(lateRecord)}
	return facts.ActionsDuring(v, span, in.Nodes, daemonSets)
}

// overlaps reports whether the incident was going on at any time between from and to.
func (in Incident) overlaps(from, to time.Time) bool {
	endedBefore := !in.End.IsZero() && in.End.Before(from)
	return !in.Start.After(to) && !endedBefore
}

// extent says what the incident affected. It names a single node or DaemonSet, and counts several.
func (in Incident) extent() string {
	var parts []string
	add := func(names []string, noun string) {
		if len(names) == 1 {
			parts = append(parts, names[0])
		} else if len(names) > 1 {
			parts = append(parts, words.Count(len(names), noun))
		}
	}
	add(in.Nodes, "node")
	add(in.DaemonSets, "DaemonSet")
	return cmp.Or(strings.Join(parts, ", "), "the cluster")
}

// An incidentStory is an incident together with its findings.
type incidentStory struct {
	Incident
	story Story
}

// startText is the incident's start in a table of a report that ends at that time.
func (in incidentStory) startText(reportEnd time.Time) string {
	if how := in.story.Root().Remembered; how != nil && how.StartUnknown {
		return "unknown"
	}
	return shortTime(in.Start, reportEnd)
}

// endText is the incident's end in such a table.
func (in incidentStory) endText(reportEnd time.Time) string {
	how := in.story.Root().Remembered
	switch {
	case in.End.IsZero():
		return "ongoing"
	case how != nil && how.EndUnknown:
		return "unknown"
	case how != nil && how.StartUnknown:
		return shortTime(in.End, reportEnd)
	}
	return shortTime(in.End, in.Start)
}

// incidentStories lists the incidents whose findings the report still holds.
func (r *Report) incidentStories() []incidentStory {
	byRoot := map[string]Story{}
	for _, story := range Stories(r.Findings) {
		byRoot[story.Root().ID] = story
	}
	var all []incidentStory
	for _, in := range r.Incidents {
		if story := byRoot[in.Finding]; story != nil {
			all = append(all, incidentStory{in, story})
		}
	}
	return all
}
