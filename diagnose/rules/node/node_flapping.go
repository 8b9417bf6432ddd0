package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-flapping", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a node left Ready twice or more in 15 minutes, other than while cordoned, on its way out, " +
			"or with all of its zone; four times, if only for the seconds of a kubelet's start",
		Do:    "Read its kubelet log for a stall, and its load for starvation. Cordon it meanwhile.",
		Shows: effect.Flapping, Lingers: true,
		Many:  "%d nodes keep leaving Ready",
		Judge: rule.EachNode(nodeFlapping),
	})
}

func nodeFlapping(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if f := flappingInDump(v, n); f != nil {
		return f
	}
	if len(n.Transitions) < 2 {
		return nil
	}
	left := n.Departures(v.Now.Add(-facts.Window))
	if len(left) < 2 {
		return nil
	}
	left = slices.DeleteFunc(left, func(t watch.Transition) bool { return facts.WentDownWithPlace(v, n, t) })
	// A kubelet's start can show as a departure. Many of those are a kubelet that keeps restarting.
	lasting := slices.DeleteFunc(slices.Clone(left), func(t watch.Transition) bool {
		return facts.IsStartupBlip(n, t) || facts.DowntimeExpected(v, n) && t.At.Equal(n.Since())
	})
	if len(lasting) < 2 && len(left) < 4 {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Certain, left[0].At,
		"left Ready %d times in %s", len(left), v.Ago(left[0].At))
	for _, t := range left[max(0, len(left)-rule.MaxListed):] {
		f.Saw(t.At, "turned %s (%s)", t.To, t.Reason)
	}
	return f.Figure("flaps", float64(len(left))).Offer(fixes.OfferCordon(v, n)).
		Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
}

// flappingInDump goes by an event's count, since a dump has the times of only the first and the last.
func flappingInDump(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if v.Covers().Changes || n.Leaving() != "" {
		return nil
	}
	for _, e := range n.Events {
		often := e.Count >= 4 && e.Last.Sub(e.First)/time.Duration(e.Count) <= facts.Window/2
		if e.Reason == "NodeNotReady" && often && v.Age(e.Last) < facts.Window {
			return rule.Found(finding.Warning, finding.Certain, e.First, "left Ready %d times in %s", e.Count, v.Ago(e.First)).
				Saw(e.Last, "%s, %d times: %s", e.Reason, e.Count, e.Message).Figure("flaps", float64(e.Count)).
				Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
		}
	}
	return nil
}
