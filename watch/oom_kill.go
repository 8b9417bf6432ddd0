package watch

import (
	"slices"
	"time"
)

// A Kill is a container that the kernel killed for lack of memory. It outlives its pod.
type Kill struct {
	At  time.Time
	Pod Ref
	// Unlimited means that the container had no memory limit of its own, so it was the node that ran out.
	Unlimited bool
}

func (h *History) noteKills(p *Pod, at time.Time) {
	if p.Rare == nil || p.Node == "" {
		return
	}
	for _, c := range p.Rare.Containers {
		if c.Exit != "OOMKilled" || c.ExitedAt.IsZero() || at.Sub(c.ExitedAt) > keepGone {
			continue
		}
		n := h.node(p.Node)
		kill := Kill{At: c.ExitedAt, Pod: p.Ref(), Unlimited: c.Unlimited}
		if !slices.Contains(n.Kills, kill) {
			n.Kills = appendBounded(n.Kills, kill, maxChanges)
		}
	}
}
