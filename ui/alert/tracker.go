package alert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// This file turns each moment's findings into alerts that last. Tracker.Update matches each story, a cause with its
// symptoms, to an open alert by the subjects that they share, or begins a new one. An alert ends when none of its
// subjects is in trouble any more.

const (
	// quietBeforeEnd is how long trouble must be gone before its alert ends, so that a flicker is no second alert.
	quietBeforeEnd = 15 * time.Second
	// rediscoverTime is how much longer an alert of an earlier run stays open, since some findings are slow to show.
	rediscoverTime = 15 * time.Second
	// aftermathTime is how long a DaemonSet's trouble on a node that was down counts as part of that outage.
	aftermathTime = 2 * time.Minute
)

// An Alert is one trouble, however its diagnosis changes. Its JSON form is part of the pager's state file.
type Alert struct {
	// ID is the ID of the finding that the alert began with, and Finding is the cause as last seen.
	ID      string           `json:"id"`
	Finding *finding.Finding `json:"finding"`
	// Rank is the rank of its highest severity so far, and Grown is when it last took in another node or outage.
	Rank  int       `json:"rank"`
	Grown time.Time `json:"grown"`
	// Subjects holds what the alert is about, and when each subject was last in trouble.
	Subjects map[Subject]time.Time `json:"subjects"`
	// LastSeen is when any subject was last in trouble. Existing marks trouble that was there when the watch began.
	LastSeen time.Time `json:"-"`
	Existing bool      `json:"-"`
}

// A Subject is something that whoever is on call must hear of once: that a node is in trouble, that it is down,
// or that a DaemonSet, a pod or the cluster has a trouble of its own.
type Subject string

const downPrefix = "down/"

func troubledNode(name string) Subject { return Subject("node/" + name) }
func downNode(name string) Subject     { return Subject(downPrefix + name) }

// rootSubject returns the subject of a story's root cause. A story is a cause with all its symptoms.
func rootSubject(cause *finding.Finding) Subject {
	switch cause.Object.Kind {
	case watch.KindNode:
		return troubledNode(cause.Object.Name)
	case watch.KindCluster:
		return Subject("cluster/" + cause.Rule)
	}
	return Subject(cause.Object.Kind + "/" + cause.Object.String())
}

// nodeProblems lists the story's findings about a node that are more than information.
func nodeProblems(story report.Story) []*finding.Finding {
	var problems []*finding.Finding
	for _, f := range story {
		if f.Object.Kind == watch.KindNode && f.Severity != finding.Info {
			problems = append(problems, f)
		}
	}
	return problems
}

// nodeSubjects lists the story's nodes that are in trouble, and the nodes that are down.
func nodeSubjects(story report.Story) []Subject {
	var subjects []Subject
	for _, f := range nodeProblems(story) {
		subjects = append(subjects, troubledNode(f.Object.Name))
		if f.Rule == "node-silent" || f.Rule == "node-not-ready" {
			subjects = append(subjects, downNode(f.Object.Name))
		}
	}
	return subjects
}

// isAboutNodes reports whether the finding is about a node or the whole cluster, and not about what runs there.
func isAboutNodes(f *finding.Finding) bool {
	return f.Object.Kind == watch.KindNode || f.Object.Kind == watch.KindCluster
}

// A View is what is known at one moment.
type View struct {
	Now     time.Time
	Stories []report.Story
	// Muted findings begin no alert, and end none.
	Muted func(*finding.Finding) bool
	// Blind means that the cluster cannot be seen, so that none of its troubles is known to have ended.
	Blind bool
	// NodesHidden means the same for only the troubles of nodes and of the whole cluster.
	NodesHidden bool
}

// hides reports whether the view could not show that trouble.
func (v View) hides(f *finding.Finding) bool {
	if f.Rule == recordingFails { // This trouble is our own, and shows without the cluster.
		return false
	}
	if v.Blind {
		return true
	}
	return v.NodesHidden && isAboutNodes(f)
}

// A Tracker follows one cluster's alerts. The zero value is ready.
type Tracker struct {
	open []*Alert
	// wasDown holds when each node was last down, for as long as aftermathTime.
	wasDown map[Subject]time.Time
	// firstView is the time of the first view that was not blind.
	firstView time.Time
}

// resume opens an alert that an earlier run had delivered.
func (t *Tracker) resume(a Alert, now time.Time) {
	subjects := map[Subject]time.Time{}
	for subject := range a.Subjects {
		subjects[subject] = now.Add(rediscoverTime)
	}
	a.Subjects = subjects
	t.open = append(t.open, &a)
}

// A round is the state of one call of Update.
type round struct {
	View
	// holders lists the open alerts that have each subject, the oldest first.
	holders map[Subject][]*Alert
	// updated holds the alerts that have taken a finding from a story. The worst stories come first.
	updated map[*Alert]bool
}

// Update takes the next view. For the bell, it returns the alerts that have just begun or worsened.
// Trouble that was there in the first view of the cluster is not returned.
func (t *Tracker) Update(v View) []Alert {
	r := round{View: v, holders: map[Subject][]*Alert{}, updated: map[*Alert]bool{}}
	for _, a := range t.open {
		for subject, lastSeen := range a.Subjects {
			r.holders[subject] = append(r.holders[subject], a)
			if v.hides(a.Finding) && lastSeen.Before(v.Now) { // Trouble that cannot be seen has not ended.
				a.Subjects[subject] = v.Now
			}
		}
	}
	var news []Alert
	for _, story := range v.Stories {
		if !story.IsProblem() {
			continue
		}
		a, isNews := t.follow(r, story)
		if isNews && !t.wasThereFirst(story.Root()) {
			news = append(news, *a)
		}
	}
	t.expire(v.Now)
	if !v.Blind && t.firstView.IsZero() {
		t.firstView = v.Now
	}
	return news
}

// wasThereFirst reports whether the trouble is in the first view, or was over by then and has only been found since.
func (t *Tracker) wasThereFirst(cause *finding.Finding) bool {
	return t.firstView.IsZero() || (!cause.Recovered.IsZero() && cause.Recovered.Before(t.firstView))
}

// follow continues the story's alert, or begins an alert. The alert is news if it has begun, spread or grown more
// severe.
func (t *Tracker) follow(r round, story report.Story) (a *Alert, isNews bool) {
	cause := story.Root()
	nodes := nodeSubjects(story)
	subjects := append([]Subject{rootSubject(cause)}, nodes...)
	r.keepOpen(subjects)
	if r.Muted(cause) {
		return nil, false
	}
	a = r.alertOf(story)
	if a == nil {
		if t.inAftermath(cause) {
			return nil, false
		}
		a = t.begin(cause, r.Now)
	}
	hasSpread := slices.ContainsFunc(nodes, func(node Subject) bool { return len(r.holders[node]) == 0 })
	isNews = hasSpread || cause.Severity.Rank() > a.Rank
	// What is left of an outage of many nodes is still told as that outage.
	isRemnant := a.Finding.Object.Kind == watch.KindCluster && cause.Object.Kind != watch.KindCluster
	keepsFinding := isRemnant || r.updated[a]
	if isNews || !keepsFinding {
		a.Finding = cause
		r.updated[a] = true
	}
	if hasSpread {
		a.Grown = r.Now
	}
	a.Rank = max(a.Rank, cause.Severity.Rank())
	r.addSubjects(a, subjects)
	return a, isNews
}

func (t *Tracker) begin(cause *finding.Finding, now time.Time) *Alert {
	a := &Alert{
		ID: t.unusedID(cause.ID), Finding: cause, Subjects: map[Subject]time.Time{}, LastSeen: now,
		Existing: t.wasThereFirst(cause),
	}
	t.open = append(t.open, a)
	return a
}

// keepOpen notes in every alert that has one of the subjects that the subject is still in trouble.
func (r round) keepOpen(subjects []Subject) {
	for _, subject := range subjects {
		for _, a := range r.holders[subject] {
			a.Subjects[subject] = r.Now
			a.LastSeen = r.Now
		}
	}
}

func (r round) addSubjects(a *Alert, subjects []Subject) {
	for _, subject := range subjects {
		if _, held := a.Subjects[subject]; !held {
			r.holders[subject] = append(r.holders[subject], a)
		}
		a.Subjects[subject] = r.Now
	}
}

// alertOf returns the alert that a story continues. That is the latest alert about its cause or, if each of its nodes
// has an alert already, the oldest alert of its first node. The result is nil for a story that is new.
func (r round) alertOf(story report.Story) *Alert {
	if own := r.holders[rootSubject(story.Root())]; len(own) > 0 {
		return own[len(own)-1]
	}
	var first *Alert
	for _, f := range nodeProblems(story) {
		alerts := r.holders[troubledNode(f.Object.Name)]
		if len(alerts) == 0 {
			return nil
		}
		if first == nil {
			first = alerts[0]
		}
	}
	return first
}

// inAftermath reports whether the cause is a DaemonSet's trouble on nodes that were all just down.
func (t *Tracker) inAftermath(cause *finding.Finding) bool {
	if cause.Object.Kind != watch.KindDaemonSet || len(cause.Nodes) == 0 {
		return false
	}
	for _, node := range cause.Nodes {
		if t.wasDown[downNode(node)].IsZero() {
			return false
		}
	}
	return true
}

// unusedID returns the ID itself or, if an open alert has that ID, the ID with +2, +3 and so on.
func (t *Tracker) unusedID(id string) string {
	unused := id
	for n := 2; slices.ContainsFunc(t.open, func(a *Alert) bool { return a.ID == unused }); n++ {
		unused = fmt.Sprintf("%s+%d", id, n)
	}
	return unused
}

// expire forgets the subjects that are well again, and ends the alerts that have none left.
func (t *Tracker) expire(now time.Time) {
	if t.wasDown == nil {
		t.wasDown = map[Subject]time.Time{}
	}
	for _, a := range t.open {
		for subject, seen := range a.Subjects {
			if strings.HasPrefix(string(subject), downPrefix) {
				t.wasDown[subject] = seen
			}
			if now.Sub(seen) >= quietBeforeEnd {
				delete(a.Subjects, subject)
			}
		}
	}
	maps.DeleteFunc(t.wasDown, func(_ Subject, seen time.Time) bool { return now.Sub(seen) > aftermathTime })
	t.open = slices.DeleteFunc(t.open, func(a *Alert) bool { return len(a.Subjects) == 0 })
}
