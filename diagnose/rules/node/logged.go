package node

import (
	"fmt"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// A bearing says what a stretch of trouble in a node's log has to do with the node as we see it.
type bearing int

const (
	unrelated bearing = iota
	// ongoing is trouble that holds now, on a node that is still Ready.
	ongoing
	// atOutage is trouble from the time that the node's latest outage began.
	atOutage
)

func bearingOf(v *facts.View, n *watch.NodeRecord, since, last time.Time, over bool) bearing {
	onset, troubled := facts.OutageOnset(v, n)
	switch down := facts.IsDown(v, n); {
	case down && facts.DowntimeExpected(v, n):
		return unrelated
	case !v.Covers().LogZones: // a saved log does not say its time zone, so only its end can be placed
		return words.Either(over, unrelated, words.Either(down, atOutage, ongoing))
	case troubled && down && !over && n.Log.Read.After(onset):
		return atOutage
	case troubled && onset.Sub(last) < leadTime && since.Sub(onset) < v.Grace.Period+leadTime &&
		(down || since.Before(n.Since())):
		return atOutage
	case !over && v.Age(n.Log.Read) < facts.Window:
		return ongoing
	}
	return unrelated
}

// placeInOutage gives a finding from a log the severity and the role that its bearing calls for.
func placeInOutage(v *facts.View, n *watch.NodeRecord, f *rule.Candidate, b bearing) *rule.Candidate {
	if b == atOutage && !f.Incidental {
		f.Severity, f.Lingers = facts.OutageSeverity(v, n), true
	} else {
		f.Severity, f.Incidental = finding.Warning, true
	}
	return f.Offer(fixes.OfferCordon(v, n))
}

// lasting words how long some trouble went on, to be added to a summary.
func lasting(v *facts.View, n *watch.NodeRecord, t facts.LogTrouble) string {
	switch {
	case t.Lasted() < 5*time.Second:
		return ""
	case t.Over || !facts.OnlyLogKnown(v, n):
		return ", for " + words.Duration(t.Lasted())
	}
	return ", for " + words.Duration(t.Lasted()) + " and still at the end of the log"
}

func quoteTroubles(f *rule.Candidate, troubles []facts.LogTrouble) {
	for _, t := range troubles[:min(len(troubles), 5)] {
		line := t.Run.Line
		if t.Run.Count > 1 {
			line.Text += fmt.Sprintf(" (%d times in %s)", t.Run.Count, words.Duration(t.Lasted()))
		}
		f.Quotes(line)
	}
}

func adviseCure(v *facts.View, f *rule.Candidate, n *watch.NodeRecord, row *catalog.Row) {
	f.Advise(row.Cure, words.Either(row.Look == "", "", shell.Script(v, n.Name, row.Look)))
}
