package alert

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

const (
	// An event whose command has failed is tried again after a second, and then ever later up to this.
	longestRetry = 30 * time.Second
	// regrow is the least time between two events that only say that an alert has spread.
	regrow = 30 * time.Second
)

// A ledger holds the alerts that are open and those that have been delivered. It reads no clock and runs nothing.
type ledger struct {
	context string
	tracker Tracker
	// now is that of the last view.
	now  time.Time
	told map[string]delivery
	// waiting holds the open alerts that were never delivered, and dropped counts those that ended so.
	waiting map[string]bool
	dropped int
	retries map[string]retry
	// unsaved is set once told has changed in a way that a restart must know.
	unsaved bool
}

// A delivery is an alert as the command last got it.
type delivery struct {
	Alert
	At time.Time `json:"at"`
	// Unsure is set if the command was stopped, and so may or may not have passed the beginning on.
	Unsure bool `json:"unsure,omitzero"`
}

type retry struct {
	at   time.Time
	wait time.Duration
}

// A change is one difference between what is true and what was delivered.
type change struct {
	kind  Kind
	alert Alert
}

// newLedger continues from an earlier run's deliveries.
func newLedger(context string, told []delivery) *ledger {
	l := &ledger{context: context, told: map[string]delivery{}, retries: map[string]retry{}}
	for _, d := range told {
		l.told[d.ID] = d
	}
	return l
}

func (l *ledger) deliveries() []delivery {
	byID := func(a, b delivery) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(l.told), byID)
}

func (l *ledger) see(v View) {
	if l.now.IsZero() {
		for _, d := range l.deliveries() {
			l.tracker.resume(d.Alert, v.Now)
		}
	}
	l.now = v.Now
	l.tracker.Update(v)
	waiting, open := map[string]bool{}, map[string]bool{}
	for _, a := range l.tracker.open {
		open[a.ID] = true
		if d, told := l.told[a.ID]; told {
			l.refresh(d, a)
		} else {
			waiting[a.ID] = true
		}
	}
	for id := range l.waiting {
		if _, told := l.told[id]; !told && !open[id] {
			l.dropped++
			delete(l.retries, id)
		}
	}
	l.waiting = waiting
}

// refresh keeps the open alert's last state for its end. It also forgets that the subjects which are well again
// were told of, or a restart would take their next trouble for the old one.
func (l *ledger) refresh(d delivery, open *Alert) {
	d.Finding = open.Finding
	d.LastSeen = open.LastSeen
	for subject := range d.Subjects {
		if _, troubled := open.Subjects[subject]; !troubled {
			delete(d.Subjects, subject)
			l.unsaved = true
		}
	}
	l.told[d.ID] = d
}

// save returns the state file's content, or nil if that has not changed.
func (l *ledger) save() []byte {
	if !l.unsaved {
		return nil
	}
	l.unsaved = false
	data, _ := json.Marshal(state{Format: stateFormat, Delivered: l.deliveries()}) // findings always marshal
	return data
}

// changes lists all that is yet to be delivered.
func (l *ledger) changes() (all []change) {
	if l.now.IsZero() { // nothing is known to have ended
		return nil
	}
	open := map[string]bool{}
	for _, a := range l.tracker.open {
		open[a.ID] = true
		switch d, told := l.told[a.ID]; {
		case !told, d.Unsure:
			all = append(all, change{Begin, *a})
		case a.Rank > d.Rank, a.Grown.After(d.Grown) && l.now.Sub(d.At) >= regrow:
			all = append(all, change{Worsen, *a})
		}
	}
	for _, d := range l.deliveries() {
		if !open[d.ID] {
			all = append(all, change{End, d.Alert})
		}
	}
	return all
}

// urgency puts trouble before its end, then the more severe first, and then nodes before what runs on them.
func (c change) urgency() int {
	urgency := 2 * c.alert.Rank
	if kind := c.alert.Finding.Object.Kind; kind == watch.KindNode || kind == watch.KindCluster {
		urgency++
	}
	if c.kind == End {
		urgency -= 100
	}
	return urgency
}

// next returns the most urgent change that is not waiting to be tried again.
func (l *ledger) next() (c change, found bool) {
	due := slices.DeleteFunc(l.changes(), func(c change) bool { return l.now.Before(l.retries[c.alert.ID].at) })
	if len(due) == 0 {
		return c, false
	}
	c = slices.MaxFunc(due, func(a, b change) int { return a.urgency() - b.urgency() })
	c.alert.Subjects = maps.Clone(c.alert.Subjects) // the tracker goes on changing its own
	return c, true
}

func (l *ledger) event(c change) Event {
	e := c.alert.Event(c.kind, l.context, l.now)
	e.Dropped = l.dropped
	return e
}

// delivered notes that the command has taken the change, in that event.
func (l *ledger) delivered(c change, e Event) {
	delete(l.retries, c.alert.ID)
	l.dropped -= e.Dropped
	l.unsaved = true
	if c.kind == End {
		delete(l.told, c.alert.ID)
	} else {
		l.told[c.alert.ID] = delivery{Alert: c.alert, At: l.now}
	}
}

// failed puts off the next try. Stopped means that the command did not get to say whether it had worked.
func (l *ledger) failed(c change, stopped bool) {
	wait := min(max(2*l.retries[c.alert.ID].wait, time.Second), longestRetry)
	l.retries[c.alert.ID] = retry{at: l.now.Add(wait), wait: wait}
	if stopped && c.kind == Begin {
		l.told[c.alert.ID] = delivery{Alert: c.alert, At: l.now, Unsure: true}
		l.unsaved = true
	}
}
