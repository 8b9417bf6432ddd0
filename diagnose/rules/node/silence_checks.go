package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// silenceChecks lists the usual causes of a node's silence, and what the data say of each.
func silenceChecks(v *facts.View, n *watch.NodeRecord) []finding.Check {
	onset, _ := facts.OutageOnset(v, n)
	ready := v.ReadyCount()
	all := v.NodeCount()
	successor, _ := facts.SuccessorNode(v, n)
	planned := cmp.Or(n.WhyLeaving(), "no: not cordoned beforehand, and no autoscaler or cloud has announced its removal")
	newName := words.Either(successor != nil,
		"its machine is back under another name", "no newer node has its machine's IDs")
	certificate := words.Either(len(facts.SigningRequests(v, n.Name)) > 0,
		"a signing request is pending", "no signing request is pending")
	return []finding.Check{
		{Name: "Kubelet", Result: checkKubelet(v, n)},
		{Name: "Other nodes", Result: fmt.Sprintf("%d of the other %d are Ready", ready, all-1)},
		{Name: "Planned", Result: planned},
		{Name: "New name", Result: newName},
		{Name: "Heartbeats", Result: checkHeartbeats(v, n)},
		{Name: "Certificate", Result: unlessBlind(v, watch.CSRs, certificate)},
		{Name: "Events", Result: unlessBlind(v, watch.Events, checkEvents(n, onset))},
		{Name: "Warnings", Result: unlessBlind(v, watch.Events, checkWarnings(v, n, onset))},
		{Name: "New pods", Result: unlessBlind(v, watch.Pods, checkNewPods(n, onset))},
		{Name: "Load", Result: checkLoad(n)},
		{Name: "Kubelet log", Result: checkLog(n)},
	}
}

// unlessBlind returns the result of a check if we have the stream of objects that it needs. Otherwise it says why the
// check was not made.
func unlessBlind(v *facts.View, stream watch.Stream, result string) string {
	if v.HasData(stream) {
		return result
	}
	return "not checked: " + string(stream) + " " + v.Streams[stream].Why()
}

// checkKubelet says what the node's probe showed, or why there is none.
func checkKubelet(v *facts.View, n *watch.NodeRecord) string {
	probe := v.ProbeOfSilence(n)
	switch {
	case probe != nil && probe.Witness != "":
		return probe.Err
	case v.ProxyDenied:
		return "not asked. With get on nodes/proxy, its answer would tell a machine that is down from a kubelet that is " +
			"stopped, frozen, cut off or refused"
	case !v.Covers().Probes:
		return "not asked: this is a file"
	case probe == nil:
		return "no answer yet; a frozen kubelet or a dead machine takes up to a minute to tell"
	}
	if probe.Outcome == watch.Answered {
		if other := facts.KubeletOfOtherName(v, n); other != nil {
			return "the one at its address calls itself " + other.Name
		}
		return "it answers, so it and its machine are running" + whatKubeletAwaits(v, n)
	}
	if healthy := facts.HealthyNodeProbes(v); healthy.Probe != nil && !healthy.Answers() {
		return fmt.Sprintf("cannot tell: the API server does not reach the healthy node %s either (%s)",
			healthy.Probe.Node, healthy.Probe.Err)
	}
	return "no answer: " + probe.Err
}

// whatKubeletAwaits continues a sentence with what the kubelet's main loops were last seen to wait for, if anything.
func whatKubeletAwaits(v *facts.View, n *watch.NodeRecord) string {
	if len(n.Stacks) == 0 || v.Age(n.Stacks[len(n.Stacks)-1].At) > facts.LeadTime {
		return ""
	}
	for _, wait := range n.Stacks[len(n.Stacks)-1].Waits {
		if len(wait.Loops) > 0 {
			return fmt.Sprintf("; %s waits for %s", wait.Loops[0], wait.For)
		}
	}
	return ""
}

func checkHeartbeats(v *facts.View, n *watch.NodeRecord) string {
	switch {
	case !v.SeesHeartbeats():
		return unlessBlind(v, watch.Leases, "") // Only the reason why we lack the Leases is wanted.
	case len(n.Beats) == 0:
		return "none has arrived while we watched"
	case n.LastBeat.After(n.Since()):
		return "its Lease is still renewed, so the kubelet is alive and reaches the API"
	}
	return "they stopped " + v.Ago(n.LastBeat) + " ago"
}

// checkEvents lists the reasons of the node's events, but for the controller's two that every silent node has.
func checkEvents(n *watch.NodeRecord, onset time.Time) string {
	var reasons []string
	for _, e := range n.Events {
		routine := e.Reason == "NodeNotReady" || e.Reason == "RegisteredNode"
		if !routine && e.Last.After(onset.Add(-facts.NearOnset)) && !slices.Contains(reasons, e.Reason) {
			reasons = append(reasons, e.Reason)
		}
	}
	return cmp.Or(words.List(reasons, 5), "none in the 5 minutes before")
}

// checkWarnings quotes the first of the warnings from around the start of the node's silence.
func checkWarnings(v *facts.View, n *watch.NodeRecord, onset time.Time) string {
	signals := facts.SignalsNear(v, n, onset)
	switch len(signals) {
	case 0:
		return "none about its pods, nor any error in its log, within 5 minutes"
	case 1:
		return facts.QuoteSignal(signals[0])
	}
	return fmt.Sprintf("%s (and %d more)", facts.QuoteSignal(signals[0]), len(signals)-1)
}

func checkNewPods(n *watch.NodeRecord, onset time.Time) string {
	if p := facts.PodLandedOn(n, onset); p != nil {
		return fmt.Sprintf("%s landed %s before", p.Ref(), words.Duration(onset.Sub(p.Created)))
	}
	return "none landed in the 5 minutes before"
}

func checkLoad(n *watch.NodeRecord) string {
	if len(n.Samples) == 0 {
		return "no statistics: " + cmp.Or(n.SampleErr, "none were taken in time")
	}
	return "last sample: " + facts.DescribeSample(n.LastSample())
}

func checkLog(n *watch.NodeRecord) string {
	if n.Log == nil {
		return "not read"
	}
	if n.Log.Err != "" {
		return "not read: " + n.Log.Err
	}
	lines := words.Count(n.Log.Lines, "line")
	if kinds := len(n.Log.Facts) + len(n.Log.Signals); kinds > 0 {
		return words.Count(kinds, "kind") + " of key line in " + lines
	}
	if logsAPIRequests := n.Log.Requests > 0; !logsAPIRequests {
		return "no known cause in " + lines + "; a stall would show only at --v=6 or more"
	}
	return "no known cause in " + lines
}
