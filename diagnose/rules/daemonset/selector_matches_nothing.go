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
		Name: "selector-matches-nothing", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "a DaemonSet has no node to run on; a warning if nodes have a nearly equal label, " +
			"or taints block all nodes it selects",
		Do:    "Correct the selector, if it is a typo or the label was renamed; or tolerate the taint.",
		Judge: rule.EachDaemonSet(selectorMatchesNothing),
	})
}

func selectorMatchesNothing(v *facts.View, t *placement.Table) *rule.Candidate {
	if t.Targets > 0 || len(v.Nodes) == 0 || t.Partial {
		return nil
	}
	if t.Selected > 0 {
		return barredEverywhere(v, t)
	}
	if t.Selector[fixes.DisabledLabel] != "" {
		return rule.Found(finding.Info, finding.Certain, t.Written,
			"disabled: it selects %s, which no node has", fixes.DisabledLabel).
			Offer(fixes.OfferEnable(v, t))
	}
	for _, want := range facts.WantedLabels(t.DaemonSet) {
		// A list of alternatives, or of machine types, is full of near neighbours.
		near, ok := facts.NearestLabel(v, want)
		alternatives := len(slices.DeleteFunc(facts.WantedLabels(t.DaemonSet), func(l facts.Label) bool {
			return l.Key != want.Key
		}))
		if !ok || near.Key == want.Key && (alternatives > 1 || strings.Contains(want.Key, "instance")) {
			continue
		}
		f := rule.Found(finding.Warning, finding.Likely, t.Written,
			"selects %s, which no node has; did you mean %s?", want, near).
			Saw(v.Now, "%s is on %s", near, words.Count(facts.CountLabels(v).Nodes[near], "node"))
		return offerOrEdit(v, f, t, fixes.OfferCorrectSelector(v, t, want, near), "Correct what it selects")
	}
	return rule.Found(finding.Info, finding.Certain, t.Written,
		"selects no node (%s)", cmp.Or(words.Labels(t.Selector), "by its affinity"))
}

// barredEverywhere is a warning if the template picks its nodes out: they are meant to run it.
func barredEverywhere(v *facts.View, t *placement.Table) *rule.Candidate {
	row := placement.WorstFirst(t.Rows())[0]
	f := rule.Found(finding.Info, finding.Certain, t.Written, "runs nowhere: on %s, as on every node that it selects, %s",
		row.Node, row.Reason).Saw(v.Now, "%s: %s", row.Node, row.Reason)
	n := v.Node(row.Node)
	picky := slices.ContainsFunc(facts.WantedLabels(t.DaemonSet), func(l facts.Label) bool {
		return !strings.HasSuffix(l.Key, "/os") && !strings.HasSuffix(l.Key, "/arch")
	})
	// Startup taints go by themselves.
	if picky && n.Leaving() == "" &&
		(v.Age(n.Node.Created) > facts.JoinPatience || t.Created.After(n.Node.Created) && v.Age(t.Created) > time.Minute) {
		f.Severity, f.Confidence = finding.Warning, finding.Likely
	}
	return offerOrEdit(v, f, t, fixes.OfferToleration(v, t, row.Node), "Add a toleration to its template")
}

// offerOrEdit falls back on advice where one change would not bring it onto any node.
func offerOrEdit(v *facts.View, f *rule.Candidate, t *placement.Table, o finding.Offer, advice string) *rule.Candidate {
	if o.ID == "" {
		return f.Advise(advice, shell.Kubectl(v, "edit", t))
	}
	return f.Offer(o)
}
