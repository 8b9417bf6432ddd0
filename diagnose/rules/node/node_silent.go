package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-silent", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "Ready is Unknown: the controller has heard nothing for the grace period",
		Do: "Read the checks, which narrow the search. If the machine is permanently off, " +
			"delete the Node or mark it out of service.",
		Shows: effect.Silence, Causes: effect.LostHeartbeats &^ effect.Silence,
		Judge: rule.EachNode(nodeSilent),
	})
}

func nodeSilent(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Readiness() != watch.Unknown {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Certain, n.Since(), "silent: Unknown %s", facts.StateDuration(v, n))
	if why := facts.DowntimeReason(v, n); why != "" {
		f.Severity, f.Summary = finding.Info, f.Summary+", as expected ("+why+")"
	} else {
		f.Summary += facts.ProbeSummary(v, n)
		suggestCauses(v, f, n)
	}
	if !n.Guessed && !n.LastBeat.IsZero() {
		f.Saw(n.LastBeat, "its last heartbeat")
	}
	f.Saw(n.Since(), "the controller marked it Unknown: %s", n.Node.Condition("Ready").Message)
	f.Checks = checks(v, n)
	return f.Offer(fixes.ForSilent(v, n, true)...).
		Advise("Read its kubelet's log", shell.ReadLog(v, n.Name)).
		Advise("See whether the machine and its kubelet are up", shell.UnitStatus(v, n.Name))
}

// suggestCauses lists the parts that may have failed, but for those that a probe has ruled out.
func suggestCauses(v *facts.View, f *rule.Candidate, n *watch.NodeRecord) {
	if !facts.MachineUp(v, n) {
		f.Or("the machine is off, hung or cut off", "it does not answer you either", shell.On(v, n.Name, "uptime"))
	}
	if p := v.Verdict(n); p == nil || p.Outcome != watch.Answered {
		f.Or("its kubelet is stopped or frozen", "its unit is not active, or logs nothing", shell.UnitStatus(v, n.Name))
	}
	f.Or("its kubelet cannot reach the API server, or is refused",
		"its log shows failed requests", shell.ReadLog(v, n.Name))
}

// checks lists the usual causes of silence and what the data say of each.
func checks(v *facts.View, n *watch.NodeRecord) []finding.Check {
	onset, _ := facts.OutageOnset(v, n)
	ready, all := v.ReadyNodes()
	twin, _ := facts.SuccessorNode(v, n)
	return []finding.Check{
		{Name: "Kubelet", Result: facts.ProbeResult(v, n)},
		{Name: "Other nodes", Result: fmt.Sprintf("%d of the other %d are Ready", ready, all-1)},
		{
			Name:   "Planned",
			Result: cmp.Or(n.Leaving(), "no: not cordoned beforehand, and no autoscaler or cloud has announced its removal"),
		},
		{
			Name:   "New name",
			Result: words.Either(twin != nil, "its machine is back under another name", "no newer node has its machine's IDs"),
		},
		{Name: "Heartbeats", Result: checkHeartbeats(v, n)},
		{
			Name: "Certificate", Result: checkStream(v, watch.CSRs,
				words.Either(len(facts.SigningRequests(v, n.Name)) > 0, "a signing request is pending",
					"no signing request is pending")),
		},
		{Name: "Events", Result: checkStream(v, watch.Events, checkEvents(v, n, onset))},
		{Name: "Warnings", Result: checkStream(v, watch.Events, checkWarnings(v, n, onset))},
		{Name: "New pods", Result: checkStream(v, watch.Pods, checkLanded(n, onset))},
		{Name: "Load", Result: checkLoad(n)},
		{Name: "Kubelet log", Result: checkLog(n)},
	}
}

func checkStream(v *facts.View, stream watch.Stream, result string) string {
	return words.Either(v.Has(stream), result, "not checked: "+string(stream)+" "+v.Streams[stream].Why())
}

func checkHeartbeats(v *facts.View, n *watch.NodeRecord) string {
	switch {
	case !v.SeesHeartbeats():
		return checkStream(v, watch.Leases, "")
	case len(n.Beats) == 0:
		return "none has arrived while we watched"
	case n.LastBeat.After(n.Since()):
		return "its Lease is still renewed, so the kubelet is alive and reaches the API"
	}
	return "they stopped " + v.Ago(n.LastBeat) + " ago"
}

func checkEvents(v *facts.View, n *watch.NodeRecord, onset time.Time) string {
	var reasons []string
	for _, e := range n.Events {
		if e.Last.After(onset.Add(-facts.JoinPatience)) && e.Reason != "NodeNotReady" && e.Reason != "RegisteredNode" &&
			!slices.Contains(reasons, e.Reason) {
			reasons = append(reasons, e.Reason)
		}
	}
	return cmp.Or(words.List(reasons, 5), "none in the 5 minutes before")
}

func checkLanded(n *watch.NodeRecord, onset time.Time) string {
	if p := facts.PodLandedBefore(n, onset); p != nil {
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
	switch {
	case n.Log == nil:
		return "not read"
	case n.Log.Err != "":
		return "not read: " + n.Log.Err
	case len(n.Log.Facts)+len(n.Log.Signals) == 0:
		return "no known cause in " + words.Count(n.Log.Lines, "line") +
			words.Either(n.Log.Requests == 0, "; a stall would show only at --v=6 or more", "")
	}
	return fmt.Sprintf("%s of key line in %s", words.Count(len(n.Log.Facts)+len(n.Log.Signals), "kind"),
		words.Count(n.Log.Lines, "line"))
}

// checkWarnings quotes the first of the warnings from around the start of the node's silence.
func checkWarnings(v *facts.View, n *watch.NodeRecord, onset time.Time) string {
	if near := facts.SignalsNear(v, n, onset); len(near) > 0 {
		return facts.QuoteSignal(near[0]) + words.Either(len(near) > 1, fmt.Sprintf(" (and %d more)", len(near)-1), "")
	}
	return "none about its pods, nor any error in its log, within 5 minutes"
}
