package past

import (
	"regexp"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// A node can be in trouble and stay Ready. This file finds the signs of that which the cluster remembers. A sign is no
// finding: it has the rules judge that time, and the node's journal read.

// signsOf lists a node's warning events, the kills for its lack of memory, and the times at which its pods stumbled.
func signsOf(n *watch.NodeRecord, arrived time.Time) []trouble {
	var signs []trouble
	for _, e := range n.Events {
		const often = 10
		isChronic := e.Count > often && e.Last.Sub(e.First) > facts.Window
		sign := trouble{Span: watch.Span{From: e.Last, To: e.Last}, faint: isChronic}
		// A kubelet that starts has a few warnings of its own, such as InvalidDiskCapacity.
		isOfStart := e.Reason != "Rebooted" && kubeletStartedNear(n, e.Last)
		isMaintenance := e.Reason == "Rebooted" && planOf(n, sign, arrived) != noPlan
		if e.Warning && !isOfStart && !isMaintenance {
			signs = append(signs, sign)
		}
	}
	var stumbles []time.Time
	for _, p := range n.Pods {
		for _, c := range p.Detail().Containers {
			if c.NoMemoryLimit && !c.ExitedAt.IsZero() { // That is set only for a kill for memory.
				signs = append(signs, trouble{Span: watch.Span{From: c.ExitedAt, To: c.ExitedAt}})
			}
		}
		if p.Ready && p.ReadyChanged.Sub(p.Created) > facts.JoinPatience {
			stumbles = append(stumbles, p.ReadyChanged)
		}
	}
	slices.SortFunc(stumbles, time.Time.Compare)
	for _, together := range splitAtPauses(stumbles, func(a, b time.Time) bool { return b.Sub(a) > returnPause }) {
		if len(together) >= facts.MinTogether {
			signs = append(signs, trouble{Span: watch.Span{From: together[0], To: together[len(together)-1]}, faint: true})
		}
	}
	return signs
}

// timedOut matches the warnings of probes, and of calls to the runtime, that got no answer in time.
var timedOut = regexp.MustCompile(`(?i)deadline ?exceeded|timed out|timeout exceeded|is reserved for`)

// podWarningsByNode lists the warnings about each node's pods, in order of their last time.
func podWarningsByNode(s *watch.Snapshot) map[string][]*watch.Signal {
	byNode := map[string][]*watch.Signal{}
	for _, warning := range s.Signals {
		if warning.Object.Kind == watch.KindPod && warning.Node != "" {
			byNode[warning.Node] = append(byNode[warning.Node], warning)
		}
	}
	return byNode
}

// timeoutsOf finds the times at which a node's pods got no answer. Those of several pods point to the node.
func timeoutsOf(podWarnings []*watch.Signal) (signs []trouble) {
	timeouts := facts.Filter(podWarnings, func(w *watch.Signal) bool { return timedOut.MatchString(w.Example) })
	areApart := func(a, b *watch.Signal) bool { return b.Last.Sub(a.Last) > facts.NearOnset }
	for _, together := range splitAtPauses(timeouts, areApart) {
		first := together[0]
		ofOnePod := !slices.ContainsFunc(together, func(w *watch.Signal) bool { return w.Object != first.Object })
		span := watch.Span{From: first.Last, To: together[len(together)-1].Last}
		signs = append(signs, trouble{Span: span, faint: ofOnePod})
	}
	return signs
}
