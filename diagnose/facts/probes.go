package facts

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file reads what probes of a silent node show.

// witnessAge is how long a healthy node's answer says something of the way to the nodes.
const witnessAge = 2 * time.Minute

// A ProbeComparison is what healthy nodes show of the API server's way to kubelets.
type ProbeComparison struct {
	// AnyHealthy is false if there is no node to compare with.
	AnyHealthy bool
	// Probe is a recent one of a healthy node, an answered one if there is any, or nil.
	Probe *watch.Probe
}

// Answers reports whether a healthy node can be reached.
func (w ProbeComparison) Answers() bool { return w.Probe != nil && w.Probe.Outcome == watch.Answered }

// ProbedSince reports whether any probe of the node since then had one of the outcomes.
func ProbedSince(n *watch.NodeRecord, since time.Time, outcomes ...watch.Outcome) bool {
	return slices.ContainsFunc(n.Probes, func(p *watch.Probe) bool {
		return p.At.After(since) && slices.Contains(outcomes, p.Outcome)
	})
}

// MachineUp reports whether a silent node's own machine has answered.
func MachineUp(v *View, n *watch.NodeRecord) bool {
	p := v.Verdict(n)
	return p != nil && p.Outcome.MachineUp() && KubeletOfOtherName(v, n) == nil
}

// KubeletAnswers reports whether a silent node's own kubelet has answered.
func KubeletAnswers(v *View, n *watch.NodeRecord) bool {
	p := v.Verdict(n)
	return p != nil && p.Outcome == watch.Answered && KubeletOfOtherName(v, n) == nil
}

// ProbeSummary is what a silent node's own summary says of its probe, where no other finding does.
func ProbeSummary(v *View, n *watch.NodeRecord) string {
	switch p := v.Verdict(n); {
	case v.ProxyDenied:
		return "; without the right to nodes/proxy, we cannot tell which part failed"
	case p == nil:
	case KubeletAnswers(v, n):
		return "; its kubelet is running"
	case p.Outcome == watch.NoWay && HealthyNodeProbes(v).Answers():
		return "; the API server cannot reach its kubelet: " + words.Gist(p.Err)
	}
	return ""
}

// ProbeResult says what the probe of a silent node showed, or why there is none.
func ProbeResult(v *View, n *watch.NodeRecord) string {
	switch p, w := v.Verdict(n), HealthyNodeProbes(v); {
	case v.ProxyDenied:
		return "not asked. With get on nodes/proxy, its answer would tell a machine that is down from a kubelet that is " +
			"stopped, frozen, cut off or refused"
	case !v.Covers().Probes:
		return "not asked: this is a file"
	case p == nil:
		return "no answer yet; a frozen kubelet or a dead machine takes up to a minute to tell"
	case p.Outcome == watch.Answered && KubeletOfOtherName(v, n) != nil:
		return "the one at its address calls itself " + KubeletOfOtherName(v, n).Name
	case p.Outcome == watch.Answered:
		return "it answers, so it and its machine are running"
	case w.Probe != nil && !w.Answers():
		return fmt.Sprintf("cannot tell: the API server does not reach the healthy node %s either (%s)",
			w.Probe.Node, w.Probe.Err)
	default:
		return "no answer: " + p.Err
	}
}

// HealthyNodeProbes looks at the probes of healthy nodes.
func HealthyNodeProbes(v *View) ProbeComparison {
	return Once(v, func(v *View) (w ProbeComparison) {
		for n := range v.Registered() {
			if n.Readiness() != watch.Ready || v.Unheard(n) {
				continue
			}
			w.AnyHealthy = true
			if p := n.LastProbe(); p != nil && v.Heard.Sub(p.At) < witnessAge && !w.Answers() {
				w.Probe = p
			}
		}
		return w
	})
}
