package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// An Incident is one story above info: a cause, with all that followed from it. Its JSON form is a contract.
type Incident struct {
	// Number counts from 1, in the order of their starts. Limiting a report does not change it.
	Number int `json:"number"`
	// Finding is the ID of its cause.
	Finding  string           `json:"finding"`
	Severity finding.Severity `json:"severity"`
	Start    time.Time        `json:"start"`
	// End is zero while it lasts.
	End time.Time `json:"end,omitzero"`
	// Nodes are those that it was on, and DaemonSets those that it harmed.
	Nodes      []string `json:"nodes"`
	DaemonSets []string `json:"daemonSets"`
}

func incidentsOf(stories []Story) []Incident {
	all := []Incident{}
	for _, story := range stories {
		if story[0].Severity != finding.Info {
			all = append(all, story.incident())
		}
	}
	slices.SortFunc(all, func(a, b Incident) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Finding, b.Finding))
	})
	for i := range all {
		all[i].Number = i + 1
	}
	return all
}

func (s Story) incident() Incident {
	cause := s[0]
	in := Incident{
		Finding: cause.ID, Severity: cause.Severity, Start: cause.Since, End: cmp.Or(cause.Recovered, cause.Until),
	}
	nodes, daemonSets := sets.New(cause.Nodes...), sets.New[string]()
	for _, f := range s {
		if f.Severity.Rank() > in.Severity.Rank() {
			in.Severity = f.Severity
		}
		switch f.Object.Kind {
		case watch.KindNode:
			nodes.Insert(f.Object.Name)
		case watch.KindDaemonSet:
			daemonSets.Insert(f.Object.String())
		}
	}
	in.Nodes, in.DaemonSets = sets.List(nodes), sets.List(daemonSets)
	return in
}

// extent names one node or DaemonSet, and counts more.
func (in Incident) extent() string {
	var parts []string
	for i, names := range [][]string{in.Nodes, in.DaemonSets} {
		if len(names) == 1 {
			parts = append(parts, names[0])
		} else if len(names) > 1 {
			parts = append(parts, words.Count(len(names), []string{"node", "DaemonSet"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "the cluster")
}

// An account is an incident with its story.
type account struct {
	Incident
	story Story
}

// accounts lists the incidents whose findings the report still holds.
func (r *Report) accounts() (all []account) {
	stories := map[string]Story{}
	for _, story := range Stories(r.Findings) {
		stories[story[0].ID] = story
	}
	incidents := r.Incidents
	if incidents == nil { // it was not made by New
		incidents = incidentsOf(Stories(r.Findings))
	}
	for _, in := range incidents {
		if story := stories[in.Finding]; story != nil {
			all = append(all, account{in, story})
		}
	}
	return all
}

// tableHeadings go with row.
var tableHeadings = []string{"Incident", "Start", "End", "Lasted", "Severity", "Extent", "Cause"}

func (r *Report) row(a account) []string {
	end := "ongoing"
	if !a.End.IsZero() {
		end = brief(a.End, a.Start)
	}
	return []string{
		strconv.Itoa(a.Number), brief(a.Start, r.To), end, words.Duration(cmp.Or(a.End, r.end, r.To).Sub(a.Start)),
		string(a.Severity), a.extent(), a.story[0].Rule + ": " + words.Clip(a.story[0].Summary, 120),
	}
}

// brief leaves out the date if it is that of the other moment.
func brief(t, other time.Time) string {
	if t.UTC().Format(time.DateOnly) == other.UTC().Format(time.DateOnly) {
		return t.UTC().Format(time.TimeOnly)
	}
	return FormatTime(t)
}

// OnlyIncident limits the report to the incident with that number.
func (r *Report) OnlyIncident(number int) error {
	i := slices.IndexFunc(r.Incidents, func(in Incident) bool { return in.Number == number })
	if i < 0 {
		return fmt.Errorf("there is no incident %d among these %d; the whole report lists them", number, len(r.Incidents))
	}
	in := r.Incidents[i]
	r.Notes = append(r.Notes, fmt.Sprintf("this is only incident %d of %d", number, len(r.Incidents)))
	r.keep(func(s Story) bool { return s[0].ID == in.Finding }, in.Start, cmp.Or(in.End, r.To))
	return nil
}

// OnlyDuring limits the report to what held at some time between two moments. A zero one sets no limit.
func (r *Report) OnlyDuring(from, to time.Time) error {
	if from.After(r.To) || !to.IsZero() && (to.Before(r.From) || to.Before(from)) {
		return fmt.Errorf("nothing was seen in that span; choose one between %s and %s", FormatTime(r.From),
			FormatTime(r.To))
	}
	to = cmp.Or(to, r.To)
	r.keep(func(s Story) bool {
		in := s.incident()
		return !in.Start.After(to) && (in.End.IsZero() || !in.End.Before(from))
	}, from, to)
	if from.After(r.From) {
		r.From = from.UTC()
	}
	if to.Before(r.To) {
		r.end, r.To = r.To, to.UTC()
	}
	return nil
}

// keep drops the other stories, and the changes from outside that time.
func (r *Report) keep(wanted func(Story) bool, from, to time.Time) {
	kept, causes := []*finding.Finding{}, map[string]bool{}
	for _, story := range Stories(r.Findings) {
		if wanted(story) {
			kept, causes[story[0].ID] = append(kept, story...), true
		}
	}
	r.Findings = kept
	r.Incidents = slices.DeleteFunc(r.Incidents, func(in Incident) bool { return !causes[in.Finding] })
	r.Changes = slices.DeleteFunc(r.Changes, func(c watch.Fix) bool { return c.At.Before(from) || c.At.After(to) })
}
