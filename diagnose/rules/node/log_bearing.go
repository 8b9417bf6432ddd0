package node

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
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

// bearingOf places trouble that the log of a registered node shows from since to last, and that may be over.
func bearingOf(v *facts.View, n *watch.NodeRecord, since, last time.Time, over bool) bearing {
	down := facts.IsDown(v, n)
	if down && facts.DowntimeExpected(v, n) {
		return unrelated
	}
	// Without its time zone, only the end of a log can be placed.
	if !v.Covers().LogZones {
		switch {
		case over:
			return unrelated
		case down:
			return atOutage
		}
		return ongoing
	}
	if onset, troubled := facts.OutageOnset(v, n); troubled {
		holdsWhileDown := down && !over && n.Log.Read.After(onset)
		aroundOnset := onset.Sub(last) < facts.LeadTime && since.Sub(onset) < v.Grace.Period+facts.LeadTime
		beganBeforeRecovery := down || since.Before(n.Since())
		if holdsWhileDown || (aroundOnset && beganBeforeRecovery) {
			return atOutage
		}
	}
	if !over && v.Age(n.Log.Read) < facts.Window {
		return ongoing
	}
	return unrelated
}

// placeInOutage gives a finding from a log the severity and the role that its bearing calls for.
func placeInOutage(v *facts.View, n *watch.NodeRecord, f *rule.Candidate, b bearing) {
	if b == atOutage && !f.Incidental {
		f.Severity = facts.OutageSeverity(v, n)
		f.Lingers = true
	} else {
		f.Severity = finding.Warning
		f.Incidental = true
	}
	f.Offer(fixes.OfferCordon(v, n))
}
