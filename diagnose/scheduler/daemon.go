package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file places daemon pods. Each can have only one node, so there is no choice to play through, and the scheduler
// makes room there by preemption if the pod's priority allows.

// A Fit is how a daemon pod fares on its node.
type Fit struct {
	// Lacks is empty if the pod gets the node. Otherwise it says why not.
	Lacks string
	// PortTaken is set if what it lacks is a host port.
	PortTaken bool
	// Victims are the pods that are preempted for it.
	Victims []*watch.Pod
}

// asClause turns a shortage, which is worded to follow "3 nodes", into a clause on one node.
var asClause = strings.NewReplacer("without ", "the node does not have ", "with ", "the node has ")

// Preemption says how the scheduler may make room.
type Preemption struct {
	Allowed bool
	// Protected reports whether a disruption budget speaks for the pod. Such pods are spared first.
	Protected func(*watch.Pod) bool
}

// Remove takes a pod out of the model for good.
func (c *Cluster) Remove(p *watch.Pod) {
	if r := c.pods[p]; r != nil {
		r.moveTo(nil)
	}
}

// PlaceDaemon puts a pod like the given one on the node for good, if it gets the node.
func (c *Cluster) PlaceDaemon(p *watch.Pod, node string, preemption Preemption) Fit {
	h := c.byName[node]
	r := &resident{Pod: p}
	short := h.shortage(r)
	var victims []*watch.Pod
	if short.reason != accepted && preemption.Allowed {
		victims = c.preempt(h, r, preemption.Protected)
	}
	if short.reason != accepted && len(victims) == 0 {
		return Fit{Lacks: asClause.Replace(short.String()), PortTaken: short.reason == portTaken}
	}
	h.admit(r)
	return Fit{Victims: victims}
}

// preempt takes off the host the pods that must go for r, and returns them. As the scheduler does, it takes off all of
// a lower priority, and then puts back as many as it can, the most important first.
func (c *Cluster) preempt(h *host, r *resident, protected func(*watch.Pod) bool) (victims []*watch.Pod) {
	var lower []*resident
	for _, p := range c.snapshot.Node(h.Name).Pods {
		if other := c.pods[p]; other != nil && other.host == h && p.Priority < r.Priority {
			lower = append(lower, other)
			other.moveTo(nil)
		}
	}
	isHopeless := h.shortage(r).reason != accepted
	slices.SortStableFunc(lower, func(a, b *resident) int {
		return cmp.Or(words.CompareBool(protected(b.Pod), protected(a.Pod)),
			cmp.Compare(b.Priority, a.Priority), a.Created.Compare(b.Created))
	})
	for _, other := range lower {
		other.moveTo(h)
		if !isHopeless && h.shortage(r).reason != accepted {
			other.moveTo(nil)
			victims = append(victims, other.Pod)
		}
	}
	return victims
}
