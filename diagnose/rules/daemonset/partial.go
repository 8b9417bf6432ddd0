package daemonset

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// loose starts a finding about pods whose nodes are not in the dump. There must be one.
func loose(v *facts.View, t *placement.Table, rows []placement.Row, trouble string) *rule.Candidate {
	first := rows[0]
	where := words.Either(len(rows) == 1, "pod "+first.Pod.Name, words.Count(len(rows), "pod"))
	f := rule.Found(severity(t), words.Either(t.Form == watch.Implied && first.Pod.Template == "", finding.Likely,
		finding.Certain), v.Now, "%s in %s: %s", trouble, where, words.Gist(first.Reason))
	for i, row := range rows {
		if row.Node != "" && !slices.Contains(f.Nodes, row.Node) {
			f.Nodes = append(f.Nodes, row.Node)
		}
		if !row.Since.IsZero() && row.Since.Before(f.Since) {
			f.Since = row.Since
		}
		if i < rule.MaxListed {
			f.Saw(row.Since, "%s%s: %s", row.Pod.Name, words.Either(row.Node == "", "", " on "+row.Node), row.Reason)
		}
	}
	return f
}

func describePod(v *facts.View, p *watch.Pod) string {
	return v.Server.Command("describe", "pod", p.Name, "-n", p.Namespace)
}

// shortInPart serves a dump that lacks some of a DaemonSet's nodes or pods. It goes by the pods that are there, and
// then by the DaemonSet's own count.
func shortInPart(v *facts.View, t *placement.Table) *rule.Candidate {
	counts := fmt.Sprintf("ready on %d of %d nodes", t.Ready, t.Desired)
	rows := facts.StuckRowsWithoutNode(v, t)
	if t.Form == watch.Implied { // with no count to add, other rules say all that there is to say of these
		rows = slices.DeleteFunc(rows, func(r placement.Row) bool {
			return r.State == placement.Crashing || r.State == placement.NoImage
		})
	}
	if len(rows) > 0 && (t.Ready < t.Desired || t.Form == watch.Implied) {
		f := loose(v, t, rows, "not ready")
		if t.Form != watch.Implied {
			f.Summary = counts + ": " + words.Gist(rows[0].Reason)
		}
		return f.Advise("Read one pod's events", describePod(v, rows[0].Pod))
	}
	// The troubles that we see are all too young to count.
	unexplained := t.Desired - t.Ready - len(t.Troubles) - len(t.Loose)
	if unexplained <= 0 || starting(v, t) {
		return nil
	}
	var unseen, down []string
	for n := range v.Registered() {
		switch {
		case t.Row(n.Name).State != placement.NotInDump:
		case n.Readiness() == watch.Ready:
			unseen = append(unseen, n.Name)
		case facts.DowntimeExpected(v, n):
			unexplained--
		default:
			down = append(down, n.Name)
		}
	}
	if unexplained <= 0 {
		return nil
	}
	if ready, _ := v.ReadyNodes(); len(down)+len(unseen) == unexplained && ready >= t.Ready {
		down = append(down, unseen...)
	}
	f := rule.Found(severity(t), finding.Certain, v.Now, "%s; the dump does not show why", counts).
		Saw(v.Now, "it desires %d pods, has %d, and %d %s ready", t.Desired, t.Current, t.Ready,
			words.Agree(t.Ready, "is", "are")).
		Figure("desired", float64(t.Desired)).Figure("ready", float64(t.Ready))
	for _, e := range t.Events {
		if e.Warning && v.Age(e.Last) < facts.Window {
			f.Summary = counts + ": " + words.Gist(e.Message)
			f.Saw(e.Last, "%s: %s", e.Reason, e.Message)
		}
	}
	switch {
	case t.Updated < t.Desired && t.Ready > 0 && unexplained <= max(1, t.Desired/10):
		f.Severity, f.Summary = finding.Info, fmt.Sprintf("%s, in a rollout that has reached %d", counts, t.Updated)
	case len(down) >= unexplained:
		f.Nodes, f.Blames, f.Confidence = down, down, finding.Likely
		f.Summary = fmt.Sprintf("%s, probably not on %s", counts, words.List(down, 3))
	}
	return f.Advise("See which pods are not ready", v.Server.Command("get", "pods", "-n", t.Namespace, "-o", "wide")).
		Advise("Read its events", shell.Kubectl(v, "describe", t))
}

// starting reports whether the DaemonSet is so new, or has so lately made its first pods, that they may not be up yet.
func starting(v *facts.View, t *placement.Table) bool {
	began := t.Created
	for _, e := range t.Events {
		if e.Warning {
			return false
		}
		if e.Reason == "SuccessfulCreate" && e.Count == 1 && e.Last.After(began) {
			began = e.Last
		}
	}
	return v.Age(began) < facts.PodPatience[placement.Starting] && !v.Server.DateInDoubt()
}

// stillRefused reports whether a dump that lacks the nodes has a fresh refusal, and a count that bears it out.
func stillRefused(v *facts.View, t *placement.Table) bool {
	const longestRetry = 20 * time.Minute
	return t.Partial && t.Refusal != nil && v.Age(t.Refusal.Last) < longestRetry &&
		(t.Current < t.Desired || t.Current == 0)
}
