package daemonset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name:   "daemonset-leaves-out",
		Object: watch.KindDaemonSet,
		Holds: "a label or a taint has taken a DaemonSet off nodes within the last hour, or keeps it off a few nodes of " +
			"a pool whose other nodes run it; info where no label names the pool",
		Do:       "Put the label back, or remove or tolerate the taint. If it is meant, mute the finding.",
		Patience: rule.Patience{"a new node": facts.JoinPatience, "a change to be taken back": changePatience},
		Needs:    rule.NeedsPlacement,
		Judge:    rule.EachDaemonSet(daemonSetLeavesOut),
	})
}

// changePatience passes over a label that its agent clears and sets again as it restarts.
const changePatience = 10 * time.Second

// gapsByDaemonSet holds what findGaps has found, for as long as the nodes and each DaemonSet stay the same.
type gapsByDaemonSet map[watch.Ref]cachedGaps

type cachedGaps struct {
	of   *watch.DaemonSet
	gaps []gap
}

func daemonSetLeavesOut(v *facts.View, t *placement.Table) *rule.Candidate {
	if t.TargetCount == v.NodeCount() || t.Partial || t.Form != watch.Whole {
		return nil
	}
	cache := facts.PerLayout(v, func(*facts.View) gapsByDaemonSet { return gapsByDaemonSet{} })
	if cache[t.Ref()].of != t.DaemonSet {
		cache[t.Ref()] = cachedGaps{t.DaemonSet, findOddOnesOut(v, t)}
	}
	lost := findLostNodes(v, t)
	gaps := lost
	for _, g := range cache[t.Ref()].gaps {
		isKnown := slices.ContainsFunc(lost, func(l gap) bool { return l.node.Name == g.node.Name })
		if !isKnown && v.Age(g.node.Node.Created) > facts.JoinPatience {
			gaps = append(gaps, g)
		}
	}
	// A label that keeps coming back is for label-flapping to tell, and putting it back would cure nothing.
	gaps = facts.Filter(gaps, func(g gap) bool {
		changed, _ := g.lastChange()
		return v.Age(changed) >= changePatience && flapOn(v, t, g.node) == nil
	})
	if len(gaps) == 0 {
		return nil
	}
	return describeGaps(v, t, gaps, len(lost) > 0)
}

// describeGaps tells of the gaps that have the cause of the first.
func describeGaps(v *facts.View, t *placement.Table, gaps []gap, wereSeenToGo bool) *rule.Candidate {
	first := gaps[0]
	gaps = facts.Filter(gaps, func(g gap) bool { return g.label == first.label && g.taint.Key == first.taint.Key })
	changed, by := first.lastChange()
	f := rule.Found(finding.Warning, finding.Likely, cmp.Or(changed, v.Now), "")
	f.Key.Subject = first.label.Key + first.taint.Key
	for _, g := range gaps {
		f.Nodes = append(f.Nodes, g.node.Name)
	}
	nodes := words.Either(len(gaps) == 1, first.node.Name, words.Count(len(gaps), "node"))
	if wereSeenToGo {
		f.Confidence = finding.Certain
		f.Summary = fmt.Sprintf("it no longer runs on %s: %s", nodes, first.cause())
	} else {
		f.Summary = fmt.Sprintf("it leaves out %s, though it runs on %d alike: %s", nodes, first.peers, first.cause())
		if first.node.Node.Pool() == "" {
			f.Severity = finding.Info
		}
	}
	if by != "" {
		f.Summary += ", set by " + by
	}
	for _, g := range facts.First(gaps, rule.MaxListed) {
		at, _ := g.lastChange()
		f.AddEvidence(cmp.Or(at, v.Now), "%s: %s", g.node.Name, g.cause())
	}
	if first.label.Key == "" {
		f.Offer(fixes.OfferToleration(v, t, first.node.Name), fixes.OfferRemoveTaint(v, first.node, first.taint))
		return f
	}
	if by == "" {
		f.AddEvidence(v.Now, "a Node does not keep who removed a label; the API server's audit log does")
	}
	f.Offer(fixes.OfferRestoreLabel(v, t, f.Nodes, first.label))
	return f
}
