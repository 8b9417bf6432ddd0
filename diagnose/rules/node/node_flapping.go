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
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

const (
	// minFlaps is how often a node must leave Ready within the window.
	minFlaps = 2
	// minBlips is how often it must leave Ready if each time is only a blip: the few seconds of a kubelet's start.
	minBlips = 4
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-flapping", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: fmt.Sprintf("a node left Ready %d times or more in %s, other than while cordoned, on its way out, "+
			"or with all of its zone; %d times, if only for the seconds of a kubelet's start",
			minFlaps, words.Duration(facts.Window), minBlips),
		Do:    "Read its kubelet log for a stall, and its load for starvation. Cordon it meanwhile.",
		Shows: effect.Flapping, Traits: rule.Lingers,
		Many:  "%d nodes keep leaving Ready",
		Judge: rule.EachNode(nodeFlapping),
	})
}

// nodeFlapping counts the node's recent unplanned departures from Ready. It takes minFlaps real outages, or minBlips
// departures of any length. Departures that the node shared with its whole zone or rack do not count.
func nodeFlapping(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if f := flappingInEvents(v, n); f != nil {
		return f
	}
	if len(n.Transitions) < minFlaps {
		return nil
	}
	departures := n.UnplannedOutages(v.Now.Add(-facts.Window))
	if len(departures) < minFlaps {
		return nil
	}
	departures = facts.Filter(departures, func(t watch.Transition) bool { return !facts.WentDownWithPlace(v, n, t) })
	outages := facts.Filter(departures, func(t watch.Transition) bool {
		// A departure is excused if it began the node's present state, and the node is expected to be down.
		stillExcused := t.At.Equal(n.Since()) && facts.DowntimeExpected(v, n)
		return !facts.IsStartupBlip(n, t) && !stillExcused
	})
	if len(outages) < minFlaps && len(departures) < minBlips {
		return nil
	}
	f := describeFlaps(v, n, departures[0].At, max(len(departures), departuresCounted(n, departures[0].At)))
	for _, t := range facts.Last(departures, rule.MaxListed) {
		f.AddEvidence(t.At, "turned %s (%s)", t.To, t.Reason)
	}
	f.Offer(fixes.OfferCordon(v, n))
	return f
}

// departuresCounted returns the count of an event that began with the departure at that time, or 0. An event keeps the
// times of only its first and last occurrence, so it may count more departures than the timeline has.
func departuresCounted(n *watch.NodeRecord, first time.Time) int {
	for _, e := range n.Events {
		if e.Reason == "NodeNotReady" && e.First.Equal(first) {
			return e.Count
		}
	}
	return 0
}

// flappingInEvents is for a node whose changes we did not see. It goes by the count of a NodeNotReady event, which has
// the times of only the first and the last departure.
func flappingInEvents(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if v.Covers().WatchedOverTime || n.WhyLeaving() != "" {
		return nil
	}
	for _, e := range n.Events {
		// On average, the departures must have come at the rate of minFlaps in a window, or faster.
		often := e.Count >= minBlips && e.Last.Sub(e.First)/time.Duration(e.Count) <= facts.Window/minFlaps
		if e.Reason == "NodeNotReady" && often && v.Age(e.Last) < facts.Window {
			f := describeFlaps(v, n, e.First, e.Count)
			f.AddEvidence(e.Last, "%s, %d times: %s", e.Reason, e.Count, e.Message)
			return f
		}
	}
	return nil
}

func describeFlaps(v *facts.View, n *watch.NodeRecord, since time.Time, count int) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Certain, since, "left Ready %d times in %s", count, v.Ago(since))
	f.AddFigure("flaps", float64(count))
	f.Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
	return f
}
