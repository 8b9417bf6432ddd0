package past

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// This file works out when a node's conditions were bad, from what the cluster still holds. An event keeps the times of
// its first and last occurrence for an hour, and a condition keeps the time of its last change for good. Each such time
// is a turn, for the worse or for the better, and pairTurns makes troubles of them.

// A turn is a moment at which one of a node's conditions changed.
type turn struct {
	at time.Time
	// to is the bad state that began. It is empty if the condition turned good.
	to watch.NodeState
	// event is the event that tells of it, if any.
	event *watch.Event
	// planned is set if an earlier run saw it happen to a node that was meant to go down.
	planned bool
	// deletes is set if the Node went away.
	deletes bool
}

// pressures lists each pressure condition, with the reasons of the kubelet's events for its start and its end.
var pressures = []struct{ condition, began, ended string }{
	{"MemoryPressure", "NodeHasInsufficientMemory", "NodeHasSufficientMemory"},
	{"DiskPressure", "NodeHasDiskPressure", "NodeHasNoDiskPressure"},
	{"PIDPressure", "NodeHasInsufficientPID", "NodeHasSufficientPID"},
}

// clusterTroubles lists what the cluster remembers of one node within the span, in order.
func clusterTroubles(n *watch.NodeRecord, podWarnings []*watch.Signal, past watch.Span) []trouble {
	troubles := slices.Concat(outagesOf(n, podWarnings, past.To), pressuresOf(n, past.To), signsOf(n, past.To),
		timeoutsOf(podWarnings))
	troubles = slices.DeleteFunc(troubles, func(t trouble) bool { return !past.Overlaps(t.Span) })
	for i := range troubles {
		troubles[i].node = n.Name
		troubles[i].sources = []watch.Witness{watch.FromCluster}
		troubles[i].resolution = clusterResolution
	}
	slices.SortStableFunc(troubles, func(a, b trouble) int { return a.From.Compare(b.From) })
	return troubles
}

// outagesOf lists the times for which the node was not Ready.
func outagesOf(n *watch.NodeRecord, podWarnings []*watch.Signal, arrived time.Time) []trouble {
	turns := withUndatedTurns(readinessTurns(n, arrived), podWarnings)
	outages := pairTurns(turns, n.Readiness() == watch.Ready || !n.IsRegistered(), arrived)
	if back, found := unexplainedReturn(n, outages); found {
		outages = append(outages, back)
	}
	for i := range outages {
		t := &outages[i]
		t.routine = isRoutine(n, *t, clusterResolution)
		t.plan = max(t.plan, planOf(n, *t, arrived))
	}
	return outages
}

// readinessTurns gathers the changes of a node's readiness from its events, from an earlier run, and from its
// condition.
func readinessTurns(n *watch.NodeRecord, arrived time.Time) []turn {
	var turns []turn
	for _, e := range n.Events {
		switch {
		case e.Reason == "NodeReady":
			turns = appendTurns(turns, e, "")
		case e.Reason == "NodeNotReady" && e.By == "kubelet":
			turns = appendTurns(turns, e, watch.WasNotReady)
		case e.Reason == "NodeNotReady": // The node controller writes it as it marks the node Unknown.
			turns = appendTurns(turns, e, watch.WasUnknown)
		case e.Reason == "RemovingNode" || e.Reason == "DeletingNode":
			turns = append(turns, turn{at: e.Last, deletes: true})
		}
	}
	for _, t := range n.Transitions {
		if t.Reconstructed || !t.At.Before(arrived) {
			continue
		}
		seen := turn{at: t.At, planned: t.Planned, deletes: t.To == watch.Absent}
		if t.To == watch.NotReady || t.To == watch.Unknown {
			seen.to = watch.NodeState(t.To)
		}
		turns = append(turns, seen)
	}
	if n.Readiness() == watch.Ready {
		turns = append(turns, turn{at: n.Node.Condition("Ready").Since})
	}
	return turns
}

// withUndatedTurns adds starts of outages that the node's event has counted, and not dated. The controller also warns
// each pod of the node, and a pod that came between two outages has the time of the second.
func withUndatedTurns(turns []turn, podWarnings []*watch.Signal) []turn {
	for _, first := range slices.Clone(turns) {
		if first.to == "" || first.event == nil || first.event.Count <= 2 || !first.at.Equal(first.event.First) {
			continue
		}
		between := watch.Span{From: first.event.First, To: first.event.Last}
		for _, warning := range podWarnings {
			for _, at := range []time.Time{warning.First, warning.Last} {
				isKnown := slices.ContainsFunc(turns, func(t turn) bool { return t.at.Sub(at).Abs() < sameMoment })
				if warning.Reason == "NodeNotReady" && between.Contains(at) && !isKnown {
					turns = append(turns, turn{at: at, to: first.to, event: first.event})
				}
			}
		}
	}
	return turns
}

// appendTurns adds the occurrences of an event whose times are known.
func appendTurns(turns []turn, e *watch.Event, to watch.NodeState) []turn {
	turns = append(turns, turn{at: e.First, to: to, event: e})
	if e.Last.After(e.First) {
		turns = append(turns, turn{at: e.Last, to: to, event: e})
	}
	return turns
}

// pairTurns makes a trouble of each turn for the worse, which lasts until the next turn for the better. isOver says
// that the condition is good now, or that its node is gone.
func pairTurns(turns []turn, isOver bool, arrived time.Time) []trouble {
	slices.SortStableFunc(turns, func(a, b turn) int { return a.at.Compare(b.at) })
	var troubles []trouble
	var open *turn
	// spoke is when the kubelet first reported on itself during the open trouble.
	var spoke time.Time
	for _, t := range turns {
		switch {
		case t.at.IsZero():
			continue
		case t.to == "" && open != nil && hidesOutages(*open, t):
			troubles = append(troubles, endedBy(*open, spoke), endingAt(t.at, open.to, beginTrouble(*open).account))
			open = nil
		case t.to == "" && open != nil:
			ended := beginTrouble(*open)
			ended.To = t.at
			ended.deleted = t.deletes
			troubles = append(troubles, ended)
			open = nil
		case t.to == "":
			continue
		case open == nil:
			open = &t
		case mustHaveRecovered(*open, t):
			troubles = append(troubles, endedBy(*open, spoke))
			open = &t
		case t.to == watch.WasNotReady && !spoke.After(open.at):
			spoke = t.at
		}
	}
	switch {
	case open == nil:
	case isOver:
		troubles = append(troubles, withUnknownEnd(*open))
	default:
		ongoing := beginTrouble(*open)
		ongoing.To = arrived
		ongoing.ongoing = true
		troubles = append(troubles, ongoing)
	}
	return troubles
}

// mustHaveRecovered reports whether two turns for the worse cannot be of one trouble. Two events need not be two
// outages: a kubelet that boots reports NotReady for a node that the controller has already marked.
func mustHaveRecovered(first, next turn) bool {
	if next.event == nil || next.at.Sub(first.at) < sameMoment {
		return false
	}
	return first.event == next.event || (first.to == watch.WasUnknown && next.to == watch.WasUnknown)
}

// hidesOutages reports whether the node recovered and failed again between the two turns, as only their counts show.
func hidesOutages(bad, good turn) bool {
	if bad.event == nil || good.event == nil {
		return false
	}
	isFirstOfMany := bad.event.Count > 2 && bad.at.Equal(bad.event.First)
	isLastOfMany := good.event.Count > 2 && good.event.First.Before(bad.at)
	return isFirstOfMany && isLastOfMany
}

// endedBy returns a trouble whose turn for the better is not on record. A silence ended when its kubelet spoke again.
func endedBy(t turn, spoke time.Time) trouble {
	if t.to != watch.WasUnknown || !spoke.After(t.at) {
		return withUnknownEnd(t)
	}
	ended := beginTrouble(t)
	ended.To = spoke
	return ended
}

func beginTrouble(t turn) trouble {
	begun := trouble{Span: watch.Span{From: t.at}, state: t.to, account: "an earlier run saw it"}
	if t.planned {
		begun.plan = knownPlan
	}
	if t.event == nil {
		return begun
	}
	begun.account = "the event " + t.event.Reason + " tells of it"
	if t.event.Count > 2 {
		begun.account = fmt.Sprintf("the event %s came %d times, and keeps the times of only the first and the last",
			t.event.Reason, t.event.Count)
	}
	return begun
}

func withUnknownEnd(t turn) trouble {
	open := beginTrouble(t)
	open.To = t.at.Add(clusterResolution)
	open.endUnknown = true
	return open
}

// endingAt returns a trouble of which only the end is known.
func endingAt(end time.Time, state watch.NodeState, account string) trouble {
	span := watch.Span{From: end.Add(-clusterResolution), To: end}
	return trouble{Span: span, state: state, startUnknown: true, account: account}
}

// anyEndsAt reports whether one of the troubles ended at about that time.
func anyEndsAt(troubles []trouble, end time.Time) bool {
	return slices.ContainsFunc(troubles, func(t trouble) bool { return t.To.Sub(end).Abs() < sameMoment })
}

// pressuresOf lists the times for which the kubelet reported pressure.
func pressuresOf(n *watch.NodeRecord, arrived time.Time) []trouble {
	if !n.IsRegistered() {
		return nil
	}
	var troubles []trouble
	for _, p := range pressures {
		var turns []turn
		for _, e := range n.Events {
			switch e.Reason {
			case p.began:
				turns = appendTurns(turns, e, watch.NodeState(p.condition))
			case p.ended:
				turns = appendTurns(turns, e, "")
			}
		}
		condition := n.Node.Condition(p.condition)
		isOver := condition.Status == "False"
		if isOver {
			turns = append(turns, turn{at: condition.Since})
		}
		found := pairTurns(turns, isOver, arrived)
		if isOver && changedAlone(n.Node, condition) && !anyEndsAt(found, condition.Since) {
			found = append(found, endingAt(condition.Since, watch.NodeState(p.condition), "the condition ended then"))
		}
		troubles = append(troubles, found...)
	}
	return troubles
}

// changedAlone reports whether a pressure condition changed later than all the others of its kind. They all change
// together when the node joins, and when it comes back from Unknown.
func changedAlone(n *watch.Node, c watch.Condition) bool {
	others := 0
	for _, p := range pressures {
		other := n.Condition(p.condition)
		if other.Type == "" || other.Type == c.Type {
			continue
		}
		if other.Since.Sub(c.Since).Abs() < sameMoment {
			return false
		}
		if other.Since.Before(c.Since) {
			others++
		}
	}
	return others > 0 && c.Since.Sub(n.Created) > facts.JoinPatience
}
