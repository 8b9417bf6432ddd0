package daemonset

import (
	"cmp"
	"fmt"
	"slices"

	"kubevitals/diagnose/effect"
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
		Name: "selector-conflict", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "admission adds a node selector that target nodes lack, or that contradicts the template",
		Do:     "Repeat the selector in the template, clear the namespace's, or label the nodes.",
		Causes: effect.BlockedDaemon,
		Judge:  rule.EachDaemonSet(selectorConflict),
	})
}

func selectorConflict(v *facts.View, t *placement.Table) *rule.Candidate {
	rows, added := facts.StuckRows(v, t, placement.Conflict), t.Added
	selector := words.Labels(added.Selector)
	if len(rows) == 0 {
		if f := conflictInPart(v, t); f != nil {
			return f
		}
		if len(t.Exposed) == 0 || added.Source == placement.Leftover {
			return nil
		}
		f := rule.Found(finding.Info, finding.Possible, v.Now,
			"%s adds %s, which %s: a new pod could not start there", added.From(), selector, lack(t.Exposed))
		f.Nodes = t.Exposed
		return citeSource(v, f, t).
			Offer(fixes.OfferClearSelector(v, t, fixes.WithExposed(t, nil)), fixes.OfferLabelNodes(v, t, nil))
	}
	f := blocked(v, t, rows, finding.Certain, "")
	f.Severity = finding.Critical
	if added.Witness == nil && t.Refusal == nil {
		f.Confidence = finding.Likely
	}
	leftover := !slices.ContainsFunc(rows, func(r placement.Row) bool { return !t.Leftover(r.Pod) })
	switch {
	case leftover:
		f.Summary = fmt.Sprintf("its pods on %s keep a node selector that the namespace no longer has", facts.NameNodes(rows))
		return f.Offer(fixes.OfferDeletePods(v, t, rows))
	case len(added.Contradicts) > 0 || len(added.Selector) == 0:
		f.Summary = "no pod can be created: " + rows[0].Reason
		f.Evidence = nil
	default:
		f.Summary = fmt.Sprintf("%s adds %s, which %s", added.From(), selector, lack(f.Nodes))
	}
	// Some vendors' controllers know of the selector, and just leave those nodes out.
	if t.Refusal == nil && t.Total.Failed == 0 &&
		!slices.ContainsFunc(rows, func(r placement.Row) bool { return r.Pod != nil }) && t.Desired == t.Targets-len(rows) {
		f.Severity = finding.Warning
		f.Saw(v.Now, "the controller skips them and reports nothing: it desires %d pods, of %d target nodes",
			t.Desired, t.Targets)
	}
	return citeSource(v, f, t).
		Offer(fixes.OfferNarrowSelector(v, t, rows), fixes.OfferClearSelector(v, t, rows),
			fixes.OfferLabelNodes(v, t, rows), fixes.OfferExcludeNodes(v, t, rows),
			fixes.OfferDisable(v, t.DaemonSetRecord, t.Troubles))
}

// conflictInPart serves a dump without the nodes' labels. The controller sends pods only to nodes that match the
// template, so if kubelets keep finding that they do not match, something has added to their selector.
func conflictInPart(v *facts.View, t *placement.Table) *rule.Candidate {
	var f *rule.Candidate
	switch traces := facts.FindLoopTraces(v, t.DaemonSetRecord); {
	case traces != nil && facts.RejectedForLabel(traces.Reason):
		f = rule.Found(finding.Critical, finding.Likely, v.Now,
			"its namespace or the cluster default adds a node selector that target nodes lack").
			Saw(v.Now, "kubelets reject its pods with %s, although the controller chose their nodes", traces.Reason)
		f.Nodes = traces.Nodes
	case stillRefused(v, t) && t.RefusedForSelector():
		f = rule.Found(finding.Critical, finding.Certain, t.Refusal.First,
			"no pod can be created: admission adds a selector that the pod contradicts").
			Saw(t.Refusal.Last, "the API server answered 403: %s", placement.Refusal(t.Refusal))
	default:
		return nil
	}
	return f.Advise("See the namespace's node selector. Then repeat it in the template, or set it to be empty",
		v.Server.Command("get", "namespace", cmp.Or(t.Namespace, "NAMESPACE"), "-o", "yaml"))
}

func lack(nodes []string) string {
	return fmt.Sprintf("%s %s: %s", words.Count(len(nodes), "target node"), words.Agree(len(nodes), "lacks", "lack"),
		words.List(nodes, 3))
}

func citeSource(v *facts.View, f *rule.Candidate, t *placement.Table) *rule.Candidate {
	added := t.Added
	f.Saw(t.Created, "the template selects %s", cmp.Or(words.Labels(t.Selector), "every node"))
	switch {
	case added.Source == placement.Annotation:
		f.Saw(f.Since, "namespace %s has %s: %s", t.Namespace, added.Key, words.Labels(added.Selector))
	case added.Source == placement.RuntimeClass:
		f.Saw(f.Since, "its pods use the RuntimeClass %s, whose scheduling section is added to them", t.RuntimeClass)
	case added.Source == placement.Unseen:
		f.Saw(f.Since, "%s namespace %s, so cannot tell its annotation from the cluster default",
			words.Either(!v.Covers().AllObjects, "we do not have", "we may not read"), t.Namespace)
	case v.Server.DefaultSelector != "":
		f.Saw(f.Since, "namespace %s has no selector annotation, so the Scheduler object's defaultNodeSelector applies",
			t.Namespace)
	default:
		// A webhook, or an annotation removed since, would look the same.
		f.Confidence = slices.MinFunc([]finding.Confidence{f.Confidence, finding.Likely}, func(a, b finding.Confidence) int {
			return finding.Certainty(a) - finding.Certainty(b)
		})
		f.Saw(f.Since,
			"namespace %s has no selector annotation, so a default in the API server's files applies; no object shows it",
			t.Namespace)
	}
	if p := added.Witness; p != nil {
		f.Saw(p.Created, "pod %s was created with the selector %s", p.Name, words.Labels(p.Detail().Selector))
	}
	if t.Refusal != nil {
		f.Saw(t.Refusal.Last, "the API server answered 403: %s", placement.Refusal(t.Refusal))
	}
	return f
}
