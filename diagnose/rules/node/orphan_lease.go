package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "orphan-lease", Object: watch.KindNode,
		Holds:  "a kubelet is running but its Node is gone: its Lease is still renewed, or the API server tells it so",
		Do:     "Restart the kubelet, which registers only when it starts.",
		Causes: effect.Errors,
		Many:   "%d kubelets are running without a Node",
		Judge:  rule.EachName(orphanLease),
	})
}

func orphanLease(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Node != nil {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Certain, n.Since(),
		"its kubelet is running, but the Node was deleted and will not come back by itself")
	// A renewal may be in flight as the Node goes, and those of a new one may reach us before it does.
	renewing := slices.ContainsFunc(n.Beats, func(b watch.Beat) bool {
		return b.At().After(n.Since()) && n.LastBeat.Sub(b.At()) >= 5*time.Second
	})
	if fact := facts.LogFact(v, n, watch.NodeMissing); fact != nil && fact.Last.Sub(fact.First) > time.Minute &&
		n.Log.To.Sub(fact.Last) < time.Minute {
		f.Since, f.Confidence = fact.First, finding.Likely
		f.Cites(fact)
	} else if v.Has(watch.Nodes) && n.Lease != nil && renewing && !v.Late(n) {
		f.Saw(n.LastBeat, "its Lease was renewed, with no Node of that name")
	} else {
		return nil
	}
	return f.Advise("Restart the kubelet", shell.RestartKubelet(v, n.Name))
}
