// Package alert tells the operator's own command of trouble that begins, worsens and ends.
//
// A [Tracker] turns findings into alerts. A diagnosis sharpens as evidence comes: a late heartbeat becomes a silent
// node, and then a machine that is off. To whoever is woken, that is one alert.
//
// A [Pager] keeps no queue. It compares the alerts that are open with those that it has delivered, and sends
// the worst difference. So nothing is lost to a command that fails, to a flood of alerts, or to a restart.
package alert

import (
	"cmp"
	"fmt"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch/words"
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
	// Alert is the ID of the finding that the alert began with. It is the same in all the events of one alert.
	Alert   string    `json:"alert"`
	Context string    `json:"context"`
	Time    time.Time `json:"time"`
	// Text is the whole event in one line, for a chat.
	Text    string           `json:"text"`
	Finding *finding.Finding `json:"finding"`
	// Existing marks trouble that was there when the watch began.
	Existing bool `json:"existing,omitzero"`
	// Dropped counts the alerts since the last event that ended before they could be sent.
	Dropped int `json:"dropped,omitzero"`
}

// Event says what has happened to the alert.
func (a Alert) Event(kind Kind, context string, now time.Time) Event {
	f := a.Finding
	label := report.SeverityLabel(a.Finding.Severity)
	if kind == End {
		ended := *f
		ended.Until = cmp.Or(a.LastSeen, now)
		f = &ended
		label = "RESOLVED"
	}
	return Event{
		Schema: 1, Kind: kind, Alert: a.ID, Context: context, Time: now, Finding: f, Existing: a.Existing && kind == Begin,
		Text: words.Clean(fmt.Sprintf("%s %s %s: %s", label, context, f.Object, f.Summary)),
	}
}
