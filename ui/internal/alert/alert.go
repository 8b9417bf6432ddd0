// Package alert turns findings into beginnings and ends, and hands those to the operator's own command.
//
// A diagnosis sharpens as evidence comes: a late heartbeat becomes a silent node, and then a machine that is off.
// To whoever is woken, that is one alert.
package alert

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A Kind is what has happened to an alert.
type Kind string

// Each alert begins once and ends once. Between the two it may worsen.
const (
	Begin  Kind = "begin"
	Worsen Kind = "worsen"
	End    Kind = "end"
)

// An Event is what the command gets. Its JSON form is a contract.
type Event struct {
	Schema int  `json:"schema"`
	Kind   Kind `json:"event"`
	// Alert is the same in all the events of one: the ID of the finding that it began with.
	Alert   string    `json:"alert"`
	Context string    `json:"context"`
	Time    time.Time `json:"time"`
	// Text is the whole event in one line, for a chat.
	Text    string            `json:"text"`
	Finding *diagnose.Finding `json:"finding"`
	// Existing marks trouble that was there when the watch began.
	Existing bool `json:"existing,omitzero"`
	// Dropped counts the events before this one that there was no room for.
	Dropped int `json:"dropped,omitzero"`
}

// settle is how long trouble must be gone before its alert ends, so that a flicker is no second alert.
const settle = 15 * time.Second

type open struct {
	id string
	// cause is the root of its story, as last seen at seen. Worst is the highest rank that it has told of.
	cause *diagnose.Finding
	seen  time.Time
	worst int
}

// A Tracker follows one cluster's alerts. The zero value is ready.
type Tracker struct {
	open    []*open
	started bool
}

// Follow takes the stories of the moment. One that is muted begins no alert, and ends none.
func (t *Tracker) Follow(
	context string, now time.Time, stories []report.Story, muted func(*diagnose.Finding) bool,
) (events []Event) {
	tell := func(kind Kind, a *open) {
		lead := words.Either(kind == End, "RESOLVED", report.Label(a.cause.Severity))
		events = append(events, Event{
			Schema: 1, Kind: kind, Alert: a.id, Context: context, Time: now, Finding: a.cause, Existing: !t.started,
			Text: words.Clean(fmt.Sprintf("%s %s %s: %s", lead, context, a.cause.Object, a.cause.Summary)),
		})
	}
	stories = slices.DeleteFunc(slices.Clone(stories), func(s report.Story) bool { return s[0].Severity.Rank() == 0 })
	heirs := t.heirs(stories)
	for i, story := range stories {
		cause, rank := story[0], story[0].Severity.Rank()
		if len(heirs[i]) == 0 && !muted(cause) {
			a := &open{id: cause.ID, cause: cause, seen: now, worst: rank}
			t.open = append(t.open, a)
			tell(Begin, a)
		}
		told := 0
		for _, a := range heirs[i] {
			a.seen, told = now, max(told, a.worst)
			// An outage of many keeps its members, so that each of them goes on continuing it.
			if a.cause.Object.Kind != watch.KindCluster || cause.Object.Kind == watch.KindCluster {
				a.cause = cause
			}
		}
		if len(heirs[i]) > 0 && rank > told && !muted(cause) {
			heirs[i][0].worst = rank
			tell(Worsen, heirs[i][0])
		}
	}
	t.open = slices.DeleteFunc(t.open, func(a *open) bool {
		over := now.Sub(a.seen) >= settle
		if over {
			ended := *a.cause
			ended.Until, a.cause = a.seen, &ended
			tell(End, a)
		}
		return over
	})
	t.started = true
	return events
}

// heirs gives each story the open alerts that it continues: those whose finding it holds, or else whose object.
func (t *Tracker) heirs(stories []report.Story) map[int][]*open {
	if len(t.open) == 0 {
		return nil
	}
	byID, byObject := map[string]int{}, map[watch.Ref]int{}
	for i, story := range slices.Backward(stories) {
		for _, f := range story {
			if byID[f.ID] = i; f == story[0] || f.Object.Kind == watch.KindNode {
				byObject[f.Object] = i
			}
		}
	}
	heirs := map[int][]*open{}
	for _, a := range t.open {
		i, continued := byID[a.cause.ID]
		if !continued && a.cause.Object.Kind != watch.KindCluster {
			i, continued = byObject[a.cause.Object]
		}
		if continued {
			heirs[i] = append(heirs[i], a)
		}
		// What is left of a common outage is still that outage.
		for _, node := range a.cause.Nodes {
			if i, left := byObject[watch.NodeRef(node)]; !continued && left && a.cause.Object.Kind == watch.KindCluster {
				heirs[i] = append(heirs[i], a)
			}
		}
	}
	return heirs
}
