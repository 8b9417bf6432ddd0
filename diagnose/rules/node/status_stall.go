package node

import (
	"cmp"
	"fmt"
	"strings"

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
		Name: "status-stall", Object: watch.KindNode,
		Holds: "the kubelet's log shows a long wait in a heartbeat: inside the kubelet, or on the API server",
		Do:    "Look where the finding says the time went. A 409 that follows is the effect, not the cause.",
		Shows: effect.Stall, Causes: effect.Outage | effect.KubeletFrozen, Lingers: true,
		Settle: "the wait in its log began when its heartbeats stopped",
		Many:   "the heartbeats of %d nodes stalled",
		Judge:  rule.EachName(statusStall),
	})
}

func statusStall(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	fact := facts.LogFact(v, n, watch.KubeletSilent, watch.KubeletPause, watch.SlowServer)
	if fact = cmp.Or(fact, facts.LogFact(v, n, watch.Throttled)); fact == nil {
		return nil
	}
	grace := v.Grace.Period.Seconds()
	f := rule.Found(finding.Info, finding.Certain, fact.First, "").Cites(fact).Figure("seconds", fact.Seconds).
		Figure("graceSeconds", grace).Figure("occasions", float64(fact.Count))
	if fact.Seconds >= grace*3/4 { // the wait for the round itself takes the rest
		f.Severity = finding.Critical
	} else if fact.Seconds >= grace/4 {
		f.Severity = finding.Warning
	}
	switch took := words.Seconds(fact.Seconds); fact.Kind {
	case watch.KubeletPause:
		f.Summary = "the kubelet paused " + took + " between reading and writing its status"
		f.Like("inside their kubelets").Advise("Between the read and the write it asks the runtime, "+
			"the disks and the cloud provider. See which one waits, during a pause",
			v.Server.Command("get", "--raw", "/api/v1/nodes/"+n.Name+"/proxy/debug/pprof/goroutine?debug=2"))
	case watch.KubeletSilent:
		f.Summary, f.Confidence = "the kubelet was frozen for "+took+": it renewed no Lease and logged nothing",
			finding.Likely
		f.Like("their kubelets were frozen").
			Advise("The process was stopped, or the whole machine was paused or starved. See what the kernel logged then",
				shell.On(v, n.Name, "sudo", "journalctl", "--dmesg", "--since=-1h", "--no-pager"))
	case watch.SlowServer:
		f.Summary, f.Confidence = "the API server, or the route to it, took "+took+" to answer a heartbeat", finding.Likely
		f.Like("waiting for the API server").
			Advise("Check the API server and etcd", shell.Health(v))
	default:
		// Heartbeats have a client of their own, which kubeAPIQPS does not limit.
		f.Summary = "a request about its Node waited " + took + " in the kubelet's own rate limiter; heartbeats bypass that"
		f.Severity, f.Incidental = finding.Info, true
		return f
	}
	f.Summary += fmt.Sprintf(", against a grace of %s", words.Duration(v.Grace.Period))
	last := fact.Lines[len(fact.Lines)-1].At
	if strings.HasPrefix(fact.Subject, "409") {
		f.Summary += "; its write then met a conflict, but the 409 is the effect"
		f.Saw(last,
			"the write met a 409 because the Node had been changed meanwhile, as when the controller marks it Unknown")
	}
	if fact.Count > 1 {
		f.Saw(last, "the log shows %d such waits; the numbered lines are of the longest", fact.Count)
	}
	return f.Saw(last, "the grace period is %s (%s)", words.Duration(v.Grace.Period), v.Grace.Source).
		Offer(fixes.OfferCordon(v, n))
}
