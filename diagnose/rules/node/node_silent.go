package node

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-silent", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds:    "Ready is Unknown: the controller has heard nothing for the grace period",
		Patience: rule.Patience{"a node that is cordoned or being removed": facts.LeavePatience},
		Do: "Read the checks, which narrow the search. If the machine is permanently off, " +
			"delete the Node or mark it out of service.",
		// It can explain all that follows from lost heartbeats, except the silence itself.
		Shows: effect.Silence, Causes: effect.LostHeartbeats &^ effect.Silence,
		Judge: rule.EachNode(nodeSilent),
	})
}

// nodeSilent reports every Unknown node. It names no cause: it lists those that are possible, and other rules decide.
func nodeSilent(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Readiness() != watch.Unknown {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Certain, n.Since(), "silent: Unknown %s", facts.StateDuration(v, n))
	if why := facts.DowntimeReason(v, n); why != "" {
		f.Severity = finding.Info
		f.Summary += ", as expected (" + why + ")"
	} else {
		f.Summary += probeSummary(v, n)
		suggestCauses(v, f, n)
	}
	if facts.SawHeartbeat(n) {
		f.AddEvidence(n.LastBeat, "its last heartbeat")
	}
	f.AddEvidence(n.Since(), "the controller marked it Unknown: %s", n.Node.Condition("Ready").Message)
	f.Checks = silenceChecks(v, n)
	const mayBeOff = true // This adds the fixes that are safe only if the node's pods no longer run.
	f.Offer(fixes.OffersForSilentNode(v, n, mayBeOff)...)
	f.Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
	if command := shell.Examine(v, n.Name); command != "" && v.Covers().Probes {
		f.Advise("Look inside the machine, and compare it with a healthy one", command)
	}
	f.Advise("See whether the machine and its kubelet are up", shell.KubeletStatus(v, n.Name))
	return f
}

// probeSummary continues the summary with a result of the node's probe that locates no fault by itself.
func probeSummary(v *facts.View, n *watch.NodeRecord) string {
	probe := v.ProbeOfSilence(n)
	switch {
	case probe != nil && probe.Outcome == watch.OnlyMachine:
		return "; its machine is up, so suspect its kubelet, or that one's way to the API server"
	case v.ProxyDenied && (probe == nil || probe.Witness == ""):
		return "; without the right to nodes/proxy, we cannot tell which part failed"
	case probe == nil:
		return ""
	case facts.SilentKubeletAnswers(v, n):
		return "; its kubelet is running"
	case facts.TunnelHidesCause(v, n, probe):
		return "; behind the API server's tunnel, we cannot tell whether its kubelet or its machine has failed"
	case probe.Outcome == watch.NoMachine && probe.OtherPortResponds():
		return "; its machine is up, and connections to its kubelet are dropped, as by a firewall"
	case probe.Outcome == watch.ProxyFailed && facts.HealthyNodeProbes(v).Answers():
		return "; the API server cannot reach its kubelet: " + words.Gist(probe.Err)
	}
	return ""
}

// suggestCauses lists the parts that may have failed, but for those that a probe has ruled out. Each has what would
// confirm it, and a command to find that out.
func suggestCauses(v *facts.View, f *rule.Candidate, n *watch.NodeRecord) {
	if !facts.MachineUp(v, n) {
		f.AddAlternative("the machine is off, hung or cut off", "it does not answer you either",
			shell.On(v, n.Name, "uptime"))
	}
	if probe := v.ProbeOfSilence(n); probe == nil || probe.Outcome != watch.Answered {
		f.AddAlternative("its kubelet is stopped or frozen", "its unit is not active, or logs nothing",
			shell.KubeletStatus(v, n.Name))
	}
	f.AddAlternative("its kubelet cannot reach the API server, or is refused", "its log shows failed requests",
		shell.ReadLog(v, n.Name))
}
