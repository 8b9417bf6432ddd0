package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "drain-stuck", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "a drain or a deletion has stopped making progress, whoever began it; " +
			"names the pod, budget, annotation, finalizer or volume that holds it",
		Do:     "Release what the finding names. Forcing the pod or the finalizer away can lose data.",
		Causes: effect.UpdateStuck | effect.Closed,
		Many:   "the drains of %d nodes are stuck",
		Judge:  rule.EachNode(drainStuck),
	})
}

func drainStuck(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	attempt := facts.DrainOf(v, n)
	if attempt == nil {
		return nil
	}
	holds, left := facts.DrainHolds(v, n)
	if !attempt.Sure && (left == 0 || len(holds) < left) {
		return nil // a drain would have evicted the others
	}
	moved := latest(cmp.Or(attempt.Since, v.Began), n.Vacated)
	// A drain would have evicted a pod whose budget still allowed that well after the last sign of one.
	ranOutLater := func(h facts.DrainHold) bool { return h.RanOut.Sub(moved) > time.Minute }
	neverTried := !attempt.Sure && slices.ContainsFunc(holds, ranOutLater)
	if neverTried && !mayHaveMissedEvictions(v, holds, moved) {
		return nil
	}
	var f *rule.Candidate
	if len(holds) > 0 {
		f = heldByPod(v, holds, cmp.Or(holds[0].Since, latest(moved, holds[0].Moved, holds[0].RanOut)))
	} else if v.Age(moved) >= facts.DrainPatience {
		f = heldOtherwise(v, n, attempt, left, moved)
	}
	if f == nil {
		return nil
	}
	if evicting := len(n.Departed) > 0 || len(holds) > 0 && holds[0].Pod.Deleting; attempt.Sure || evicting {
		f.Summary = fmt.Sprintf("its %s has been stuck for %s: %s", attempt.What, v.Ago(f.Since), f.Summary)
	} else {
		f.Summary = "it is closed to new pods, and a drain cannot finish: " + f.Summary
	}
	if neverTried {
		f.Severity = finding.Info
	}
	if n.Readiness() == watch.Unknown && len(holds) > 0 && holds[0].Pod.Deleting {
		f.Shows = effect.PodsLinger
		if d := n.Node.Deletion; d != nil && len(d.Volumes) > 0 || words.ContainsAny(attempt.Says, "detach") {
			f.Summary += ", and until then no volume is detached"
		}
		f.Offer(fixes.OfferOutOfService(v, n))
	}
	if !attempt.Sure {
		f.Confidence = finding.Likely
		f.Saw(attempt.Since, "it is closed to new pods, and only pods that cannot leave are left")
	}
	if attempt.Says != "" {
		f.Saw(v.Now, "%s", attempt.Says)
	}
	if d := n.Node.Deletion; d != nil {
		f.Saw(d.Since, "the Node was deleted, and waits for %s", cmp.Or(words.List(d.Finalizers, 3), "nothing"))
	}
	return f
}

// mayHaveMissedEvictions reports whether a drain that we did not see may itself have used the budget up:
// it ran out before we came, and it waits for a pod that was made after the node was closed.
func mayHaveMissedEvictions(v *facts.View, holds []facts.DrainHold, closed time.Time) bool {
	return slices.ContainsFunc(holds, func(h facts.DrainHold) bool {
		succeeded := h.Moved.After(closed) || slices.ContainsFunc(v.Unplaced(), func(p *watch.Pod) bool {
			return p.Workload() == h.Pod.Workload() && p.Created.After(closed)
		})
		return h.RanOut.Before(v.Began) && succeeded
	})
}

func heldByPod(v *facts.View, holds []facts.DrainHold, since time.Time) *rule.Candidate {
	first := holds[0]
	if v.Age(since) < first.Patience {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Certain, since, "pod %s %s", first.Pod.Ref(), first.Why).Like(first.Kind)
	for _, h := range holds[:min(len(holds), rule.MaxListed)] {
		f.Saw(h.Since, "%s %s", h.Pod.Ref(), h.Why)
	}
	return f.Figure("pods", float64(len(holds))).Advise(first.Advice, first.Command)
}

// heldOtherwise is for a node whose pods are gone, or could go for all that we know.
func heldOtherwise(
	v *facts.View, n *watch.NodeRecord, attempt *facts.DrainAttempt, left int, since time.Time,
) *rule.Candidate {
	ending := slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return p.Deleting && p.Drainable() })
	f, deletion := rule.Found(finding.Warning, finding.Likely, since, ""), cmp.Or(n.Node.Deletion, &watch.Deletion{})
	switch {
	case ending:
		return nil // within its grace period
	case left == 0 && len(deletion.Volumes) > 0:
		f.Summary = "its pods are gone, and the volume " + words.List(deletion.Volumes, 1) + " is still attached"
		f.Advise("See why it is not detached",
			words.Either(shell.Since(v, 10), v.Server.Command("get", "volumeattachments"), ""))
	case attempt.Says != "":
		f.Summary = words.Gist(attempt.Says)
	case left == 0 && len(deletion.Finalizers) > 0:
		f.Summary = "its pods are gone, and the finalizer " + words.List(deletion.Finalizers, 2) + " still holds it"
		f.Advise("Look at that finalizer's controller. Removing the finalizer yourself may leave the machine running", "")
	case n.Node.Deleting || n.Node.Update != nil && left > 0:
		f.Summary, f.Confidence = "nothing evicts its "+words.Count(left, "pod"), finding.Possible
	default:
		return nil
	}
	if status := source.Budgets.Status(v.Snapshot); left > 0 && status.State != watch.Live {
		f.Or("a disruption budget, which we have not read", "a pod's budget allows no disruption",
			v.Server.Command("get", "poddisruptionbudgets", "--all-namespaces"))
	}
	return f.Saw(v.Now, "%s left to remove", words.Count(left, "pod")).Advise("See what is left on it", podsOn(v, n))
}
