package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// A node can be in trouble and stay Ready. This file finds the signs of that which the cluster remembers. A sign is no
// finding: it has the rules judge that time, and the node's journal read.

// signsOf lists a node's warning events, the kills for its lack of memory, and the times at which its pods stumbled.
func signsOf(n *watch.NodeRecord) []trouble {
	var signs []trouble
	for _, e := range n.Events {
		sign := trouble{Span: watch.Span{From: e.Last, To: e.Last}}
		// A kubelet that starts has a few warnings of its own, such as InvalidDiskCapacity.
		isOfStart := e.Reason != "Rebooted" && kubeletStartedNear(n, e.Last)
		isMaintenance := e.Reason == "Rebooted" && wasClosedBefore(n, sign)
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
