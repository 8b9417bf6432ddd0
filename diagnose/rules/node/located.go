package node

import (
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// located starts a finding if the probe of a silent node had that outcome, and a healthy node's did not fail too.
func located(v *facts.View, n *watch.NodeRecord, outcome watch.Outcome, summary string) *rule.Candidate {
	p := v.Verdict(n)
	if p == nil || p.Outcome != outcome || !facts.IsDown(v, n) {
		return nil
	}
	restarting, w := facts.KubeletRestarting(v, n), facts.HealthyNodeProbes(v)
	planned := facts.DowntimeExpected(v, n) && !restarting && !facts.ExpectedOnlyLater(v, n)
	if planned || w.AnyHealthy && !w.Answers() {
		return nil
	}
	if dialled := strings.Contains(p.Err, "dial tcp"); dialled && !w.Answers() &&
		!strings.Contains(p.Err, n.Node.Identity.Address) {
		return nil // that was a tunnel's address, for all that we know
	}
	since := n.Since()
	if !n.Guessed && !n.LastBeat.IsZero() {
		since = n.LastBeat
	}
	f := rule.Found(finding.Critical, finding.Likely, since, "%s; silent for %s", summary, v.Ago(since)).
		Saw(p.At, "the API server, asked to call its kubelet, says: %s", p.Err)
	switch {
	case w.Answers():
		f.Saw(w.Probe.At, "the healthy node %s answers the same call", w.Probe.Node)
	case n.LastSample() != nil:
		f.Saw(n.LastSample().At, "it still answered then; there is no healthy node to compare with")
	default:
		f.Confidence = finding.Possible
		f.Saw(p.At, "there is no healthy node to compare with, so the fault may be in the API server's route to all nodes")
	}
	switch {
	case restarting:
		f.Severity, f.Summary = finding.Info, f.Summary+", and may be restarting"
	case facts.DowntimeExpected(v, n):
		f.Severity, f.Summary = finding.Info, f.Summary+" ("+facts.DowntimeReason(v, n)+")"
	case n.Readiness() == watch.Ready:
		f.Severity = finding.Warning
	}
	return f
}
