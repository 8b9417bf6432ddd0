package node

import (
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// foundByProbe is the common part of the rules kubelet-down, kubelet-frozen and machine-unreachable. It starts a
// finding with that summary if the probe of a silent node had that outcome. It returns nil if the downtime was planned,
// or if the fault may be in the API server's route to all nodes.
func foundByProbe(v *facts.View, n *watch.NodeRecord, outcome watch.Outcome, summary string) *rule.Candidate {
	probe := v.ProbeOfSilence(n)
	if probe == nil || probe.Outcome != outcome || !facts.IsDown(v, n) || facts.TunnelHidesCause(v, n, probe) {
		return nil
	}
	// A cordon before the outage drops the finding. A possible restart, or an excuse that came later, only makes it
	// info.
	restarting := facts.LateFromRestart(v, n)
	excuse := facts.DowntimeReason(v, n)
	plannedBeforehand := excuse != "" && !restarting && !facts.ExpectedOnlyLater(v, n)
	healthy := facts.HealthyNodeProbes(v)
	if plannedBeforehand || !probeBlamesNode(n, probe, healthy) {
		return nil
	}
	since := n.Since()
	if facts.SawHeartbeat(n) {
		since = n.LastBeat
	}
	f := rule.Found(finding.Critical, finding.Likely, since, "%s; silent for %s", summary, v.Ago(since))
	citeProbe(f, n, probe, healthy)
	switch {
	case restarting:
		f.Severity = finding.Info
		f.Summary += ", and may be restarting"
	case excuse != "":
		f.Severity = finding.Info
		f.Summary += " (" + excuse + ")"
	case n.Readiness() == watch.Ready:
		f.Severity = finding.Warning
	}
	return f
}

// citeProbe adds the probe to the evidence, with whatever shows that a healthy node would have answered it.
func citeProbe(f *rule.Candidate, n *watch.NodeRecord, probe *watch.Probe, healthy facts.ProbeComparison) {
	if probe.Witness != "" {
		f.AddEvidence(probe.At, "%s", probe.Err)
		return
	}
	f.AddEvidence(probe.At, "the API server, asked to call its kubelet, says: %s", probe.Err)
	switch {
	case healthy.Answers():
		f.AddEvidence(healthy.Probe.At, "the healthy node %s answers the same call", healthy.Probe.Node)
	case n.LastSample() != nil:
		f.AddEvidence(n.LastSample().At, "it still answered then; there is no healthy node to compare with")
	default:
		f.Confidence = finding.Possible
		f.AddEvidence(probe.At,
			"there is no healthy node to compare with, so the fault may be in the API server's route to all nodes")
	}
}

// probeBlamesNode is false if the probe may have failed on the API server's route to all nodes, and not at this node.
func probeBlamesNode(n *watch.NodeRecord, probe *watch.Probe, healthy facts.ProbeComparison) bool {
	if probe.Witness != "" { // Such a witness gives an outcome only if the same scrape works elsewhere, or did before.
		return true
	}
	// If a healthy node answers the same probe, the API server's route to kubelets works.
	if healthy.AnyHealthy {
		return healthy.Answers()
	}
	// A failed dial of an address that is not the node's may be that of a tunnel, which says nothing about the node.
	return !strings.Contains(probe.Err, "dial tcp") || strings.Contains(probe.Err, n.Node.Identity.Address)
}
