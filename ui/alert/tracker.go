package alert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

const (
	// settle is how long trouble must be gone before its alert ends, so that a flicker is no second alert.
	settle = 15 * time.Second
	// rediscover is how much longer an alert of an earlier run stays open, since some findings take time to show.
	rediscover = 15 * time.Second
	// aftermath is how long a DaemonSet's trouble on a node that was down counts as part of that outage.
	aftermath = 2 * time.Minute
)

// An Alert is one trouble, however its diagnosis changes. Its JSON form is part of the pager's state file.
type Alert struct {
	// ID is that of the finding that it began with, and Finding is its cause as last seen.
	ID      string           `json:"id"`
	Finding *finding.Finding `json:"finding"`
	// Rank is the highest severity that it has had, and Grown is when it last took in another node or outage.
	Rank  int       `json:"rank"`
	Grown time.Time `json:"grown"`
	// Subjects holds what it is about, each with the time at which that was last in trouble.
	Subjects map[Subject]time.Time `json:"subjects"`
	LastSeen time.Time             `json:"-"`
	Existing bool                  `json:"-"`
}

// A Subject is something that whoever is on call must hear of once: that a node is in trouble, that it is down,
// or that a DaemonSet, a pod or the cluster has a trouble of its own.
type Subject string

func troubledNode(name string) Subject { return Subject("node/" + name) }
func downNode(name string) Subject     { return Subject("down/" + name) }

// rootSubject is what a story's cause is about.
func rootSubject(cause *finding.Finding) Subject {
	switch cause.Object.Kind {
	case watch.KindNode:
		return troubledNode(cause.Object.Name)
	case watch.KindCluster:
		return Subject("cluster/" + cause.Rule)
	}
	return Subject(cause.Object.Kind + "/" + cause.Object.String())
}

// nodeSubjects lists the story's nodes that are in trouble, and those that are down.
func nodeSubjects(story report.Story) (subjects []Subject) {
	for _, f := range story {
		if f.Object.Kind != watch.KindNode || f.Severity == finding.Info {
			continue
		}
		subjects = append(subjects, troubledNode(f.Object.Name))
		if f.Rule == "node-silent" || f.Rule == "node-not-ready" {
			subjects = append(subjects, downNode(f.Object.Name))
		}
	}
	return subjects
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
	if f.Rule == recordingFails {
		return false
	}
	return v.Blind || v.NodesHidden && (f.Object.Kind == watch.KindNode || f.Object.Kind == watch.KindCluster)
}

// A Tracker follows one cluster's alerts. The zero value is ready.
type Tracker struct {
	open []*Alert
	// wasDown holds when each node was last down, for as long as the aftermath lasts.
	wasDown    map[Subject]time.Time
	sawCluster bool
}

// resume opens an alert that an earlier run had told of.
func (t *Tracker) resume(a Alert, now time.Time) {
	subjects := map[Subject]time.Time{}
	for subject := range a.Subjects {
		subjects[subject] = now.Add(rediscover)
	}
	a.Subjects = subjects
	t.open = append(t.open, &a)
}

// Update takes the next view. It returns the alerts that have begun or worsened since the first, for the bell.
func (t *Tracker) Update(v View) (news []Alert) {
	holders := map[Subject][]*Alert{}
	for _, a := range t.open {
		for subject, seen := range a.Subjects {
			holders[subject] = append(holders[subject], a)
			if v.hides(a.Finding) && seen.Before(v.Now) {
				a.Subjects[subject] = v.Now
			}
		}
	}
	updated := map[*Alert]bool{}
	for _, story := range v.Stories {
		if story[0].Severity == finding.Info {
			continue
		}
		if a, isNews := t.follow(v, story, holders, updated); isNews && t.sawCluster {
			news = append(news, *a)
		}
	}
	t.expire(v.Now)
	t.sawCluster = t.sawCluster || !v.Blind
	return news
}

// follow continues the story's alert, or begins one. Updated holds the alerts that a worse story has continued.
func (t *Tracker) follow(
	v View, story report.Story, holders map[Subject][]*Alert, updated map[*Alert]bool,
) (a *Alert, isNews bool) {
	cause, nodes := story[0], nodeSubjects(story)
	subjects := append([]Subject{rootSubject(cause)}, nodes...)
	for _, subject := range subjects {
		for _, holder := range holders[subject] {
			holder.Subjects[subject] = v.Now
			holder.LastSeen = v.Now
		}
	}
	if v.Muted(cause) {
		return nil, false
	}
	a = ownerOf(story, holders)
	if a == nil && t.inAftermath(cause) {
		return nil, false
	}
	if a == nil {
		a = &Alert{ID: t.unusedID(cause.ID), Finding: cause, Subjects: map[Subject]time.Time{}, LastSeen: v.Now}
		a.Existing = !t.sawCluster
		t.open = append(t.open, a)
	}
	spread := slices.ContainsFunc(nodes, func(node Subject) bool { return len(holders[node]) == 0 })
	isNews = spread || cause.Severity.Rank() > a.Rank
	// What is left of an outage of many is still told as that outage.
	remnant := a.Finding.Object.Kind == watch.KindCluster && cause.Object.Kind != watch.KindCluster
	if isNews || !remnant && !updated[a] {
		a.Finding = cause
		updated[a] = true
	}
	if spread {
		a.Grown = v.Now
	}
	a.Rank = max(a.Rank, cause.Severity.Rank())
	for _, subject := range subjects {
		if _, held := a.Subjects[subject]; !held {
			holders[subject] = append(holders[subject], a)
		}
		a.Subjects[subject] = v.Now
	}
	return a, isNews
}

// ownerOf returns the alert that a story continues: the one about its cause or, if every node of it has
// been told of already, that of its first node. It is nil for a story that is new.
func ownerOf(story report.Story, holders map[Subject][]*Alert) *Alert {
	if own := holders[rootSubject(story[0])]; len(own) > 0 {
		return own[len(own)-1]
	}
	var owner *Alert
	for _, f := range story {
		if f.Object.Kind != watch.KindNode || f.Severity == finding.Info {
			continue
		}
		told := holders[troubledNode(f.Object.Name)]
		if len(told) == 0 {
			return nil
		}
		owner = cmp.Or(owner, told[0])
	}
	return owner
}

// inAftermath reports whether it is a DaemonSet's trouble on nodes that were all just down.
func (t *Tracker) inAftermath(cause *finding.Finding) bool {
	elsewhere := slices.ContainsFunc(cause.Nodes, func(node string) bool { return t.wasDown[downNode(node)].IsZero() })
	return cause.Object.Kind == watch.KindDaemonSet && len(cause.Nodes) > 0 && !elsewhere
}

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
			if strings.HasPrefix(string(subject), string(downNode(""))) {
				t.wasDown[subject] = seen
			}
			if now.Sub(seen) >= settle {
				delete(a.Subjects, subject)
			}
		}
	}
	maps.DeleteFunc(t.wasDown, func(_ Subject, seen time.Time) bool { return now.Sub(seen) > aftermath })
	t.open = slices.DeleteFunc(t.open, func(a *Alert) bool { return len(a.Subjects) == 0 })
}
