package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// This file tells the downtime of upgrades and scaling from outages. The live rules read a node's cordon, taints and
// message for that. Those are gone by now, so here it rests on the traces that they leave.

// isRoutine reports whether the node was only joining, or restarting its kubelet. resolution is how far off the
// outage's length may be.
func isRoutine(n *watch.NodeRecord, t trouble, resolution time.Duration) bool {
	if t.state != watch.WasNotReady {
		return false
	}
	isBlip := t.hasLength() && t.Length() < facts.RestartPatience+resolution
	if isBlip || (!t.hasLength() && kubeletStartedNear(n, t.From)) {
		return true
	}
	return slices.ContainsFunc(creationTimes(n), func(created time.Time) bool {
		joining := watch.Span{From: created, To: created.Add(facts.JoinPatience)}.Widened(resolution)
		cameUpLate := t.From.Sub(created) < time.Minute+resolution // A later start means that it had been Ready.
		return joining.Contains(t.From) && joining.Contains(t.To) && cameUpLate
	})
}

// creationTimes lists when a Node of this name was created, as far as any witness tells.
func creationTimes(n *watch.NodeRecord) []time.Time {
	var times []time.Time
	if node := n.LastKnown(); node != nil {
		times = append(times, node.Created)
	}
	if n.Life != nil {
		times = append(times, n.Life.From)
	}
	for _, spell := range n.Spells {
		if spell.State == watch.WasCreated {
			times = append(times, spell.From)
		}
	}
	for _, e := range n.Events {
		// The controller also writes this event for every node when it takes over, so it dates only a Node that is gone.
		if e.Reason == "RegisteredNode" && len(times) == 0 {
			times = append(times, e.First)
		}
	}
	return times
}

// kubeletStartedNear reports whether an event says that the node's kubelet started within a minute of that time.
func kubeletStartedNear(n *watch.NodeRecord, at time.Time) bool {
	near := watch.Span{From: at, To: at}.Widened(watch.StartUp)
	return slices.ContainsFunc(n.Events, func(e *watch.Event) bool {
		return e.Reason == "Starting" && (near.Contains(e.First) || near.Contains(e.Last))
	})
}

// planOf works out from the cluster's memory whether the node was meant to go down.
func planOf(n *watch.NodeRecord, t trouble, arrived time.Time) plan {
	if wasClosedBefore(n, t) {
		return knownPlan
	}
	// An event that came again keeps its first time after the events around that time have expired.
	oldestEvent := arrived.Add(-eventsKept)
	isLeftOver := t.endUnknown && t.From.Before(oldestEvent)
	// An operator also drains a node after it has failed. So an uncordon counts only if a cordon could have expired.
	cordonMayHaveExpired := t.From.Before(oldestEvent.Add(facts.LeavePatience))
	looksPlanned := isLeftOver || (cordonMayHaveExpired && wasOpenedAfter(n, t))
	if looksPlanned && !hadPodsThrough(n, t) {
		return guessedPlan
	}
	return noPlan
}

// wasClosedBefore reports whether the cluster remembers that the node was meant to go down.
func wasClosedBefore(n *watch.NodeRecord, t trouble) bool {
	var closed, opened time.Time
	note := func(latest *time.Time, e *watch.Event) {
		for _, at := range []time.Time{e.First, e.Last} {
			if at.Before(t.From.Add(sameMoment)) && at.After(*latest) {
				*latest = at
			}
		}
	}
	for _, e := range n.Events {
		switch {
		case e.Reason == "NodeSchedulable":
			note(&opened, e)
		case e.Reason == "NodeNotSchedulable", e.Reason == "Shutdown", announcesRemoval(e):
			note(&closed, e)
		}
	}
	if n.IsRegistered() && n.Node.Unschedulable && !n.Node.Cordoned.IsZero() && n.Node.Cordoned.Before(t.From) {
		return true
	}
	return closed.After(opened)
}

// announcesRemoval reports whether the event is one with which a controller begins to remove a node. The cloud's
// DeletingNode comes only once the machine is gone.
func announcesRemoval(e *watch.Event) bool {
	return facts.TellsOfRemoval(e) && e.Reason != "DeletingNode"
}

// wasOpenedAfter reports whether the node was uncordoned soon after the outage.
func wasOpenedAfter(n *watch.NodeRecord, t trouble) bool {
	soonAfter := watch.Span{From: t.From, To: t.To.Add(facts.LeavePatience)}
	return slices.ContainsFunc(n.Events, func(e *watch.Event) bool {
		return e.Reason == "NodeSchedulable" && (soonAfter.Contains(e.First) || soonAfter.Contains(e.Last))
	})
}

// hadPodsThrough reports whether the node still has a pod from before the outage that a drain would have removed.
func hadPodsThrough(n *watch.NodeRecord, t trouble) bool { return len(podsThrough(n.Pods, t)) > 0 }

// podsThrough lists those of the pods that are from before the outage, and that a drain would have removed.
func podsThrough(pods []*watch.Pod, t trouble) []*watch.Pod {
	before := t.From
	if t.startUnknown {
		before = before.Add(-facts.LeavePatience) // A pod that waited for room may be older than the node's return.
	}
	return facts.Filter(pods, func(p *watch.Pod) bool {
		return p.Bound && p.Drainable() && !p.Ended() && p.Created.Before(before)
	})
}
