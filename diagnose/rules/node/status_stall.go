package node

import (
	"strings"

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
		Name: "status-stall", Object: watch.KindNode,
		Holds: "the kubelet's log shows a long wait in a heartbeat: inside the kubelet, or on the API server",
		Do:    "Look where the finding says the time went. A 409 that follows is the effect, not the cause.",
		Shows: effect.Stall, Causes: effect.Outage | effect.KubeletFrozen, Traits: rule.Lingers,
		ConfirmedIf: "the wait in its log began when its heartbeats stopped",
		Many:        "the heartbeats of %d nodes stalled",
		Judge:       rule.EachName(statusStall),
	})
}

// statusStall reports the longest wait that the kubelet's log shows in a heartbeat. Its severity depends on how much of
// the grace period the wait took. A wait in the kubelet's rate limiter is reported only if there is no other.
func statusStall(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	fact := facts.LogFact(v, n, watch.KubeletSilent, watch.KubeletPause, watch.SlowServer)
	if fact == nil {
		fact = facts.LogFact(v, n, watch.Throttled)
	}
	if fact == nil {
		return nil
	}
	grace := v.Grace.Period.Seconds()
	f := rule.Found(finding.Info, finding.Certain, fact.First, "") // The summary is set below.
	f.CiteFact(fact)
	f.AddFigure("seconds", fact.Seconds)
	f.AddFigure("graceSeconds", grace)
	f.AddFigure("occasions", float64(fact.Count))
	if fact.Kind == watch.Throttled {
		// Heartbeats have a client of their own, which kubeAPIQPS does not limit.
		f.Summary = "a request about its Node waited " + words.Seconds(fact.Seconds) +
			" in the kubelet's own rate limiter; heartbeats bypass that"
		f.Incidental = true // It is not taken for the cause of an outage.
		return f
	}
	// A quarter of the grace period goes to the usual wait between two heartbeats.
	if fact.Seconds >= grace*3/4 {
		f.Severity = finding.Critical
	} else if fact.Seconds >= grace/4 {
		f.Severity = finding.Warning
	}
	locateStall(v, f, n, fact)
	f.Summary += ", against a grace of " + words.Duration(v.Grace.Period)
	end := fact.Lines[len(fact.Lines)-1].At
	// The fact's subject begins with the HTTP status that the delayed write got.
	if strings.HasPrefix(fact.Subject, "409") {
		f.Summary += "; that pause is what caused the 409 errors"
		f.AddEvidence(end,
			"the write met a 409 because the Node had been changed meanwhile, as when the controller marks it Unknown")
	}
	if fact.Count > 1 {
		f.AddEvidence(end, "the log shows %d such waits; the numbered lines are of the longest", fact.Count)
	}
	citeGrace(v, f, end)
	f.Offer(fixes.OfferCordon(v, n))
	return f
}

// locateStall gives the finding the summary, the key and the advice for where the time went.
func locateStall(v *facts.View, f *rule.Candidate, n *watch.NodeRecord, fact *watch.Fact) {
	took := words.Seconds(fact.Seconds)
	fault := finding.Fault(fact.Kind)
	switch fact.Kind {
	case watch.KubeletPause:
		f.Summary = "the kubelet paused " + took + " between reading and writing its status"
		f.Key = finding.Key{Fault: fault}
		f.GroupText = "inside their kubelets"
		f.Advise("Between the read and the write it asks the runtime, the disks and the cloud provider. "+
			"See which one waits, during a pause",
			v.Server.Command("get", "--raw", "/api/v1/nodes/"+n.Name+"/proxy/debug/pprof/goroutine?debug=2"))
	case watch.KubeletSilent:
		f.Summary = "the kubelet was frozen for " + took + ": it renewed no Lease and logged nothing"
		f.Confidence = finding.Likely
		f.Key = finding.Key{Fault: fault}
		f.GroupText = "their kubelets were frozen"
		f.Advise("The process was stopped, or the whole machine was paused or starved. See what the kernel logged then",
			shell.On(v, n.Name, "sudo", "journalctl", "--dmesg", "--since=-1h", "--no-pager"))
	case watch.SlowServer:
		f.Summary = "the API server, or the route to it, took " + took + " to answer a heartbeat"
		f.Confidence = finding.Likely
		f.Key = finding.Key{Fault: fault}
		f.GroupText = "waiting for the API server"
		f.Advise("Check the API server and etcd", shell.Health(v))
	}
}
