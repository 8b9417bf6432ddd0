package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// After an hour the events have expired, and all that is left of an outage is that the node's Ready condition is
// younger than the node. This file calls that a return, and decides whether it ended an outage or a step of an upgrade.

const (
	// returnPause is the longest pause between the returns of nodes that came back together.
	returnPause = time.Minute
	// rollPause is the longest pause between two steps of one rolling upgrade.
	rollPause = time.Hour
)

// unexplainedReturn returns the outage that the node's last change of readiness ended, unless it is among the known.
func unexplainedReturn(n *watch.NodeRecord, known []trouble) (back trouble, found bool) {
	if n.Readiness() != watch.Ready {
		return trouble{}, false
	}
	since := n.Node.Condition("Ready").Since
	if since.Sub(n.Node.Created) <= facts.JoinPatience || anyEndsAt(known, since) {
		return trouble{}, false
	}
	// The controller marks all of a silent node's conditions, so they all change again when it is back.
	state := watch.WasNotReady
	if memory := n.Node.Condition("MemoryPressure"); memory.Type == "" || since.Sub(memory.Since).Abs() < facts.NearOnset {
		state = watch.WasUnknown
	}
	return endingAt(since, state, "its Ready condition last changed then"), true
}

// judgeReturns marks as planned the returns that show no sign of an outage. A silent node that kept its pods was not
// drained. Nodes that came back together had a common fault, unless as many did so around then, as in an upgrade.
func judgeReturns(s *watch.Snapshot, troubles map[string][]trouble) {
	var returns []*trouble
	for _, ofNode := range troubles {
		for i, t := range ofNode {
			if t.state.IsDown() && !t.endUnknown && !t.ongoing {
				returns = append(returns, &ofNode[i])
			}
		}
	}
	slices.SortFunc(returns, func(a, b *trouble) int { return a.To.Compare(b.To) })
	waves := splitAtPauses(returns, func(before, t *trouble) bool { return t.To.Sub(before.To) > returnPause })
	for _, wave := range waves {
		isCommonFault := len(wave) >= facts.MinTogether && !isStepOfRoll(wave, returns)
		for _, t := range wave {
			if !t.startUnknown {
				continue
			}
			keptPods := t.state == watch.WasUnknown && hadPodsThrough(s.Node(t.node), *t)
			if !keptPods && !isCommonFault {
				t.plan = max(t.plan, guessedPlan)
			}
		}
	}
}

// isStepOfRoll reports whether at least half as many other nodes came back within the hour around the wave. Fewer are
// only its stragglers. The returns must be in order.
func isStepOfRoll(wave, returns []*trouble) bool {
	returnsBefore := func(at time.Time) int {
		count, _ := slices.BinarySearchFunc(returns, at, func(t *trouble, at time.Time) int { return t.To.Compare(at) })
		return count
	}
	around := returnsBefore(wave[len(wave)-1].To.Add(rollPause)) - returnsBefore(wave[0].To.Add(-rollPause))
	others := around - len(wave)
	return 2*others >= len(wave)
}

// splitAtPauses cuts a list wherever two neighbours are apart.
func splitAtPauses[T any](items []T, apart func(before, after T) bool) [][]T {
	var runs [][]T
	first := 0
	for i := range items {
		if i+1 == len(items) || apart(items[i], items[i+1]) {
			runs = append(runs, items[first:i+1])
			first = i + 1
		}
	}
	return runs
}
