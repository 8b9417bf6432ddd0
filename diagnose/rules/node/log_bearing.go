package node

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// A bearing says how a stretch of trouble in a node's log relates to the node's state: not at all, as a present fault,
// or as a possible cause of its outage.
type bearing int

const (
	unrelated bearing = iota
	// ongoing is trouble that holds now, on a node that is still Ready.
	ongoing
	// atOutage is trouble from the time that the node's latest outage began.
	atOutage
)

// bearingOf returns the bearing of trouble that a registered node's log shows from since to last. over means that the
// log shows the trouble to have ended.
func bearingOf(v *facts.View, n *watch.NodeRecord, since, last time.Time, over bool) bearing {
	down := facts.IsDown(v, n)
	if down && facts.DowntimeExpected(v, n) {
		return unrelated
	}
	// If the log's time zone is unknown, its times cannot be compared with the outage. All that counts is whether the
	// trouble lasts to its end.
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
