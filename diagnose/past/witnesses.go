package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// This file adds to the cluster's own memory of a node what a metrics server and the node's journal tell. The cluster's
// times are the most exact, so they stand where it has them.

// withMetrics returns the node's troubles with those that a metrics server remembers.
func withMetrics(s *watch.Snapshot, n *watch.NodeRecord, remembered []trouble) []trouble {
	scraped := scrapedTroubles(n)
	var troubles []trouble
	for _, t := range remembered {
		i := slices.IndexFunc(scraped, t.isSameAs)
		switch {
		case t.isSign():
		case i >= 0:
			if t.plan != knownPlan { // The server has seen what the cluster could only guess at.
				t.plan = scraped[i].plan
			}
			t.routine = t.routine && (t.hasLength() || scraped[i].routine)
			t = t.completedBy(scraped[i])
			t.routine = t.routine || isRoutine(n, t, t.resolution) || wasParked(n, t)
		case t.startUnknown && t.state.IsDown() && s.WasScraped(watch.PastOutages, t.Span):
			t.routine = t.state == watch.WasNotReady // It was over between two scrapes.
		}
		troubles = append(troubles, t)
	}
	for _, t := range scraped {
		if t.isSign() || !slices.ContainsFunc(remembered, t.isSameAs) {
			troubles = append(troubles, t)
		}
	}
	return troubles
}

// noTroubles lists the states of spells that only excuse a trouble, or are only plotted.
var noTroubles = []watch.NodeState{watch.WasClosed, watch.WasStopped, watch.WasCreated, watch.WasLagging}

// scrapedTroubles turns a node's spells into troubles. A node that was NotReady and Unknown in turn had one outage.
func scrapedTroubles(n *watch.NodeRecord) []trouble {
	var troubles []trouble
	lastOutage := -1
	for _, spell := range n.Spells {
		t := trouble{
			node: n.Name, Span: spell.Span, state: spell.State, resolution: spell.Resolution, gap: spell.Gap,
			sources: []watch.Witness{watch.FromMetrics}, account: "kube_node_status_condition shows it",
		}
		switch {
		case slices.Contains(noTroubles, spell.State):
			continue
		case spell.State == watch.WasStrained, spell.State == watch.HadKill:
			t.state = ""
			t.faint = true
		case spell.State.IsDown() && lastOutage >= 0 && troubles[lastOutage].Overlaps(t.Span):
			troubles[lastOutage] = joinOutages(troubles[lastOutage], t)
			continue
		case spell.State.IsDown():
			lastOutage = len(troubles)
		}
		troubles = append(troubles, t)
	}
	for i := range troubles {
		judgeScraped(n, &troubles[i])
	}
	return troubles
}

// joinOutages continues an outage with its next spell. Silence that follows at once is what the outage was.
func joinOutages(outage, next trouble) trouble {
	if next.state == watch.WasUnknown && next.From.Sub(outage.From) <= outage.resolution {
		outage.state = watch.WasUnknown
	}
	outage.Span = outage.Union(next.Span)
	outage.gap = max(outage.gap, next.gap)
	return outage
}

// judgeScraped works out how a scraped trouble ended, and whether anything excuses it.
func judgeScraped(n *watch.NodeRecord, t *trouble) {
	if t.isSign() {
		return
	}
	justAfter := t.To.Add(t.resolution)
	if !t.state.IsDown() {
		if n.IsRegistered() {
			c := n.Node.Condition(string(t.state))
			t.ongoing = c.Status == "True" && c.Since.Before(justAfter)
		}
		return
	}
	meanwhile := watch.Span{From: t.From.Add(t.resolution), To: justAfter}
	wasReplaced := slices.ContainsFunc(creationTimes(n), meanwhile.Contains)
	t.deleted = wasReplaced || (!n.IsRegistered() && (n.Life == nil || !n.Life.To.After(justAfter)))
	t.ongoing = n.IsRegistered() && n.Readiness() != watch.Ready && n.Since().Before(justAfter)
	t.routine = isRoutine(n, *t, t.resolution) || wasParked(n, *t)
	onset := watch.Span{From: t.From, To: t.From}
	if hadSpell(n, watch.WasClosed, onset) || wasShutDown(n, *t) {
		t.plan = knownPlan
	}
}

// hadSpell reports whether a metrics server saw the node in that state at any time within the span.
func hadSpell(n *watch.NodeRecord, state watch.NodeState, span watch.Span) bool {
	return slices.ContainsFunc(n.Spells, func(s watch.Spell) bool { return s.State == state && s.Overlaps(span) })
}

// wasParked reports whether the node was closed, and its machine then stopped, as by an autoscaler that keeps machines.
func wasParked(n *watch.NodeRecord, t trouble) bool {
	onset := watch.Span{From: t.From, To: t.From}
	return t.state.IsDown() && hadSpell(n, watch.WasClosed, onset) && hadSpell(n, watch.WasStopped, t.Span)
}

// wasShutDown reports whether the kubelet itself said that it was NotReady, and its Node was gone within minutes. That
// is how a spot machine ends. A repair of a node that has failed waits longer.
func wasShutDown(n *watch.NodeRecord, t trouble) bool {
	const quickEnd = 4 * time.Minute
	onset := watch.Span{From: t.From, To: t.From}
	return t.deleted && t.Length() < quickEnd+t.resolution && hadSpell(n, watch.WasNotReady, onset)
}

// withRecollections returns the node's troubles with what its journal shows, and with a sign for each span that was
// read, so that the rules judge it.
func withRecollections(s *watch.Snapshot, n *watch.NodeRecord, troubles []trouble) []trouble {
	for _, r := range n.Recollections {
		if r.Log == nil {
			continue
		}
		for _, logged := range outagesInLog(r.Log, s.Grace.Period) {
			if n.IsRegistered() && logged.From.Before(n.Node.Created) { // A kubelet fails until its node has joined.
				continue
			}
			logged.node = n.Name
			i := slices.IndexFunc(troubles, logged.isSameAs)
			if i < 0 {
				troubles = append(troubles, logged)
			} else if !troubles[i].hasLength() {
				troubles[i] = troubles[i].completedBy(logged)
			}
		}
		for _, scans := range facts.SlowDiskSpells(r.Log) {
			troubles = append(troubles, trouble{
				node: n.Name, Span: watch.Span{From: scans.First, To: scans.Last},
				sources: []watch.Witness{watch.FromJournal}, resolution: time.Minute,
			})
		}
		if !slices.ContainsFunc(troubles, func(t trouble) bool { return t.Overlaps(r.Span) }) {
			troubles = append(troubles, trouble{node: n.Name, Span: r.Span, faint: true, resolution: clusterResolution})
		}
	}
	return troubles
}

// outagesInLog lists the times in which the node can have sent no heartbeat, and must have been marked Unknown.
func outagesInLog(l *watch.Log, grace time.Duration) []trouble {
	var outages []trouble
	add := func(from, to time.Time, account string) {
		if from.IsZero() || to.Sub(from) <= grace+facts.MarkingPatience {
			return
		}
		outages = append(outages, trouble{
			Span: watch.Span{From: from.Add(grace), To: to}, state: watch.WasUnknown, account: account,
			// The controller's own times are not in the log, and the node is Ready only some seconds after its kubelet is back.
			sources: []watch.Witness{watch.FromJournal}, resolution: facts.RestartPatience,
		})
	}
	for _, boot := range l.Boots {
		if boot.Abrupt { // An orderly shutdown may well have followed a drain.
			add(boot.Before.At, boot.At, "its log has no line until the next boot")
		}
	}
	for _, e := range l.Exits {
		neverRanLong := e.Stopped || e.Lived < sameMoment.Seconds()
		if e.Program == "kubelet" && neverRanLong && facts.BootAfter(l, e.Last) == nil {
			add(e.First, e.Restarted, "its kubelet did not run")
		}
	}
	for _, f := range l.Facts {
		if f.Kind == watch.LostConnection && facts.FactIsOver(l, &f) {
			add(f.First, f.Last, "its kubelet did not reach the API server")
		}
	}
	return outages
}
