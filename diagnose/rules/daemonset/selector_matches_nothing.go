package daemonset

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name:   "selector-matches-nothing",
		Object: watch.KindDaemonSet,
		Holds: "a DaemonSet has no node to run on; a warning if nodes have a nearly equal label, " +
			"or taints block all nodes it selects",
		Do:    "Correct the selector, if it is a typo or the label was renamed; or tolerate the taint.",
		Needs: rule.NeedsPlacement,
		Judge: rule.EachDaemonSet(selectorMatchesNothing),
	})
}

// selectorMatchesNothing says why a DaemonSet has no target. t.Selected counts the nodes that its template selects, and
// t.TargetCount those of them whose taints it tolerates. The findings date from t.Written, the last write of the
// template.
func selectorMatchesNothing(v *facts.View, t *placement.Table) *rule.Candidate {
	// Partial means that a dump lacks some nodes or pods.
	if t.TargetCount > 0 || len(v.Nodes) == 0 || t.Partial {
		return nil
	}
	if t.Selected > 0 {
		return barredEverywhere(v, t)
	}
	if t.Selector[fixes.DisabledLabel] != "" {
		f := rule.Found(finding.Info, finding.Certain, t.Written,
			"disabled: it selects %s, which no node has", fixes.DisabledLabel)
		f.Offer(fixes.OfferEnable(v, t))
		return f
	}
	if f := misspeltSelector(v, t); f != nil {
		return f
	}
	selector := cmp.Or(words.Labels(t.Selector), "by its affinity")
	return rule.Found(finding.Info, finding.Certain, t.Written, "selects no node (%s)", selector)
}

// misspeltSelector reports a selected label that no node has, while some node has one that is nearly the same.
func misspeltSelector(v *facts.View, t *placement.Table) *rule.Candidate {
	want, near, found := facts.MisspeltLabel(v, t.DaemonSet)
	if !found {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, t.Written,
		"selects %s, which no node has; did you mean %s?", want, near)
	f.AddEvidence(v.Now, "%s is on %s", near, words.Count(facts.CountLabels(v).Nodes[near], "node"))
	offerOrEdit(v, f, t, fixes.OfferCorrectSelector(v, t, want, near), "Correct what it selects")
	return f
}

// barredEverywhere reports a DaemonSet that taints keep off every node that it selects. That is a warning if the
// template selects particular nodes, since those are then meant to run it.
func barredEverywhere(v *facts.View, t *placement.Table) *rule.Candidate {
	row := placement.WorstFirst(t.Rows())[0]
	f := rule.Found(finding.Info, finding.Certain, t.Written,
		"runs nowhere: on %s, as on every node that it selects, %s", row.Node, row.Reason)
	f.AddEvidence(v.Now, "%s: %s", row.Node, row.Reason)
	picksNodes := slices.ContainsFunc(facts.WantedLabels(t.DaemonSet), func(l facts.Label) bool {
		return !strings.HasSuffix(l.Key, "/os") && !strings.HasSuffix(l.Key, "/arch")
	})
	if picksNodes && taintsWillStay(v, t, v.Node(row.Node)) {
		f.Severity = finding.Warning
		f.Confidence = finding.Likely
	}
	offerOrEdit(v, f, t, fixes.OfferToleration(v, t, row.Node), "Add a toleration to its template")
	return f
}

// taintsWillStay is false of a node that is leaving, and of one so new that its start-up taints may go by themselves.
func taintsWillStay(v *facts.View, t *placement.Table, n *watch.NodeRecord) bool {
	if n.WhyLeaving() != "" {
		return false
	}
	// A DaemonSet that is newer than the node, and has waited a minute, is taken to be meant for the node as it is.
	madeForNode := t.Created.After(n.Node.Created) && v.Age(t.Created) > time.Minute
	return madeForNode || v.Age(n.Node.Created) > facts.JoinPatience
}

// offerOrEdit falls back on advice where one change would not bring the DaemonSet onto any node.
func offerOrEdit(v *facts.View, f *rule.Candidate, t *placement.Table, o finding.Offer, advice string) {
	f.Offer(o)
	if o.ID == "" {
		f.Advise(advice, shell.OnDaemonSet(v, "edit", t))
	}
}
