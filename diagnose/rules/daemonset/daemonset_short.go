package daemonset

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name:   "daemonset-short",
		Object: watch.KindDaemonSet,
		Holds:  "target nodes have had no ready pod for longer than a start takes; gives the reason for each",
		Do:     "See each node's reason with: kubevitals why NAMESPACE/NAME",
		Patience: rule.Patience{
			"a missing pod":     facts.PodPatience[placement.Missing],
			"a terminating pod": facts.PodPatience[placement.Terminating],
			"a starting pod":    facts.PodPatience[placement.Starting],
		},
		Needs:  rule.NeedsDaemonPods,
		Shows:  effect.PodsMissing,
		Causes: effect.LackOfDaemon,
		Traits: rule.Vague,
		Judge:  judgeDaemonSetsShort,
	})
}

// judgeDaemonSetsShort goes by the placement tables or, if we have no nodes to build those from, by each status.
func judgeDaemonSetsShort(v *facts.View) []*rule.Candidate {
	// AllObjects is false for a dump that may lack objects. Such a dump goes by its tables, even with no nodes.
	if !v.HasData(watch.Nodes) && v.Covers().AllObjects {
		return rule.EachRecord(shortByStatus)(v)
	}
	return rule.EachDaemonSet(daemonSetShort)(v)
}

// daemonSetShort reports the nodes that have lacked a ready pod for too long, whatever the reason. Other rules find the
// reasons, and this finding then becomes their symptom. Partial means that a dump lacks some nodes or pods.
func daemonSetShort(v *facts.View, t *placement.Table) *rule.Candidate {
	rows := facts.StuckRows(v, t)
	if len(rows) == 0 && t.Partial {
		return shortInPartialDump(v, t)
	}
	if len(rows) == 0 {
		return nil
	}
	f := blocked(v, t, rows, finding.Certain, "") // The summary needs f.Nodes, so it is set afterwards.
	f.Summary = shortSummary(t, rows, f.Nodes)
	// blocked has put the nodes that need this daemon in MayExplain, so that this finding may explain theirs. But a node
	// that is down is why the pod is missing, so it goes to SuspectNodes instead, whose findings may explain this one.
	f.SuspectNodes = downNodes(rows)
	suspects := sets.New(f.SuspectNodes...)
	isSuspect := func(node watch.Ref) bool { return suspects.Has(node.Name) }
	f.MayExplain = slices.DeleteFunc(f.MayExplain, isSuspect)
	f.AddFigure("desired", float64(t.TargetCount))
	f.AddFigure("ready", float64(t.Running()))
	offerRollbackIfNew(v, f, t, rows)
	f.Offer(fixes.OfferDeletePods(v, t, curableRows(t, rows)))
	return f
}

// shortSummary gives a text such as "runs on 4 of 6 nodes, not on n1, n2".
func shortSummary(t *placement.Table, rows []placement.Row, nodes []string) string {
	summary := fmt.Sprintf("runs on %d of %d nodes", t.Running(), t.TargetCount)
	if t.Form == watch.Implied { // We know the DaemonSet only from its pods or its events.
		summary += " that the dump shows"
	}
	first := rows[0]
	switch {
	case len(rows) == 1:
		summary += "; " + first.Node + ": " + words.Gist(first.Reason)
	case first.State == placement.Starting:
		// No other rule says why a pod is still starting.
		summary += ", not on " + words.List(nodes, 3) + ": " + words.Gist(first.Reason)
	default:
		summary += ", not on " + words.List(nodes, 3)
	}
	if rest := t.TargetCount - t.Running() - len(rows); rest > 0 {
		why := words.Either(t.Partial, "the dump does not show why", "the pod or the node is still changing")
		summary += fmt.Sprintf("; on %d more, %s", rest, why)
	}
	return summary
}

// shortByStatus goes by the DaemonSet's status and its pods alone, for a user who may not list nodes.
func shortByStatus(v *facts.View, d *watch.DaemonSetRecord) *rule.Candidate {
	if v.Streams[watch.Nodes].State == watch.Loading || d.Ready >= d.Desired {
		return nil
	}
	overdue := facts.Filter(facts.SortedPods(d.Pods), func(p *watch.Pod) bool { return isOverdue(v, p) })
	if len(overdue) == 0 {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, v.Now,
		"%d of %d pods are ready; as we cannot see the nodes, the reasons are the pods' own", d.Ready, d.Desired)
	for _, p := range facts.First(overdue, rule.MaxListed) {
		f.Nodes = append(f.Nodes, p.Node)
		f.AddEvidence(p.Created, "%s on %s is %s %s %s", p.Name, p.Node, p.Phase, p.Detail().Reason, p.Detail().Message)
	}
	return f
}

// isOverdue reports whether the pod has been unready for too long. A pod whose status gives a reason gets less time.
func isOverdue(v *facts.View, p *watch.Pod) bool {
	patience := facts.PodPatience[placement.Starting]
	if p.Detail().Reason != "" {
		patience = facts.PodPatience[placement.Full] // as for a pod that does not fit on its node
	}
	return !p.Ready && v.Age(p.Created) > patience
}
