package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "selector-conflict", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "admission adds a node selector that target nodes lack, or that contradicts the template",
		Do:       "Repeat the selector in the template, clear the namespace's, or label the nodes.",
		explains: daemonSetSymptoms,
		run:      eachDaemonSet(selectorConflict),
	})
}

func selectorConflict(v *view, t *placement.Table) *Finding {
	rows, added := v.stuck(t, placement.Conflict), t.Added
	selector := words.Labels(added.Selector)
	if len(rows) == 0 {
		if len(t.Exposed) == 0 || added.Source == placement.Leftover {
			return nil
		}
		f := found(Info, Possible, v.Now, "%s adds %s, which %s: a new pod could not start there", added.From(), selector, lack(t.Exposed))
		f.Nodes = t.Exposed
		return v.citeSource(f, t).offer(v.clearSelector(t, withExposed(t, nil)), v.labelNodes(t, nil))
	}
	f := v.blocked(t, rows, Certain, "")
	f.Severity = Critical
	if added.Witness == nil && t.Refusal == nil {
		f.Confidence = Likely
	}
	leftover := !slices.ContainsFunc(rows, func(r placement.Row) bool { return !t.Leftover(r.Pod) })
	switch {
	case leftover:
		f.Summary = fmt.Sprintf("its pods on %s keep a node selector that the namespace no longer has", on(rows))
		return f.offer(v.deletePods(t, rows))
	case len(added.Contradicts) > 0 || len(added.Selector) == 0:
		f.Summary = "no pod can be created: " + rows[0].Reason
		f.Evidence = nil
	default:
		f.Summary = fmt.Sprintf("%s adds %s, which %s", added.From(), selector, lack(f.Nodes))
	}
	// Some vendors' controllers know of the selector, and just leave those nodes out.
	if t.Refusal == nil && t.Total.Failed == 0 && !slices.ContainsFunc(rows, func(r placement.Row) bool { return r.Pod != nil }) && t.Desired == t.Targets-len(rows) {
		f.Severity = Warning
		f.saw(v.Now, "the controller leaves them out without a word: it desires %d pods, of %d target nodes", t.Desired, t.Targets)
	}
	return v.citeSource(f, t).offer(v.narrow(t, rows), v.clearSelector(t, rows), v.labelNodes(t, rows), v.excludeNodes(t, rows), v.disable(t.DaemonSetRecord, t.Troubles))
}

func lack(nodes []string) string {
	return fmt.Sprintf("%s %s: %s", words.Count(len(nodes), "target node"), words.Agree(len(nodes), "lacks", "lack"), words.List(nodes, 3))
}

func (v *view) citeSource(f *Finding, t *placement.Table) *Finding {
	added := t.Added
	f.saw(t.Created, "the template selects %s", cmp.Or(words.Labels(t.Selector), "every node"))
	switch {
	case added.Source == placement.Annotation:
		f.saw(f.Since, "namespace %s has %s: %s", t.Namespace, added.Key, words.Labels(added.Selector))
	case added.Source == placement.Unseen:
		f.saw(f.Since, "we may not read namespace %s, so cannot tell its annotation from the cluster default", t.Namespace)
	case v.Server.DefaultSelector != "":
		f.saw(f.Since, "namespace %s has no selector annotation, so the Scheduler object's defaultNodeSelector applies", t.Namespace)
	default:
		// A webhook, or an annotation removed since, would look the same.
		f.Confidence = slices.MinFunc([]Confidence{f.Confidence, Likely}, func(a, b Confidence) int { return a.rank() - b.rank() })
		f.saw(f.Since, "namespace %s has no selector annotation, so a default in the API server's files applies; no object shows it", t.Namespace)
	}
	if p := added.Witness; p != nil {
		f.saw(p.Created, "pod %s was created with the selector %s", p.Name, words.Labels(p.Detail().Selector))
	}
	if t.Refusal != nil {
		f.saw(t.Refusal.Last, "the API server answered 403: %s", placement.Refusal(t.Refusal))
	}
	return f
}
