package node

import (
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
		Name: "api-connection-lost", Object: watch.KindNode,
		Holds: "a silent node's kubelet runs, and its log or its metrics show that it cannot reach the API server, " +
			"or is refused by it",
		Do: "Fix the route, the firewall or the credentials. Restart a kubelet that still uses a dead connection. " +
			"Exempt kube-node-lease from webhooks.",
		Shows: effect.CallsFail, Causes: effect.Outage | effect.Stall, Lingers: true,
		Settle: "its kubelet logs failed requests from the moment that it went silent",
		Many:   "the heartbeats of %d nodes do not get through to the API server",
		Judge:  rule.EachName(apiConnectionLost),
	})
}

func apiConnectionLost(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if denied := facts.LogFact(v, n, watch.LeaseDenied); denied != nil {
		return rule.Found(facts.OutageSeverity(v, n), finding.Certain, denied.First,
			"the webhook %s blocks its Lease", denied.Subject).Cites(denied).Like("the webhook "+denied.Subject).
			Was("the webhook %s blocked its Lease", denied.Subject).
			Advise("Exempt the namespace kube-node-lease from that webhook",
				v.Server.Command("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"))
	}
	fact := facts.LogFact(v, n, watch.LostConnection)
	if fact == nil {
		return callsFailing(v, n)
	}
	// With these words the finding may have begun, before the log was read.
	says := words.Either(n.Node != nil && facts.IsDown(v, n) && facts.KubeletAnswers(v, n), cannotReach,
		"its heartbeats do not reach the API server")
	why := fact.Subject
	name, unresolved := strings.CutPrefix(why, "lookup ")
	if unresolved {
		why = "its DNS does not resolve " + name
	}
	f := rule.Found(facts.OutageSeverity(v, n), finding.Likely, fact.First, "%s: %s (%s)", says, why,
		words.Count(fact.Count, "time")).Cites(fact).Like(why).
		Was("for %s, its heartbeats did not reach the API server: %s",
			words.Either(fact.Count > 1, words.Duration(fact.Last.Sub(fact.First)), "a moment"), why)
	// Every kubelet loses a few when an API server restarts.
	brief := fact.Last.Sub(fact.First) < v.Grace.Period/2 && !facts.FillsLog(n.Log, fact.First, fact.Last)
	if n.Node == nil && brief && !strings.Contains(fact.Subject, "closed") {
		f.Severity = finding.Info
	}
	f.Offer(fixes.ForSilent(v, n, false)...)
	if unresolved {
		return f.Advise("Check its name servers", shell.Script(v, n.Name, "cat /etc/resolv.conf; resolvectl status"))
	}
	if strings.Contains(fact.Subject, "closed") {
		return f.Advise("The kubelet keeps using a dead connection. Restart it", shell.RestartKubelet(v, n.Name))
	}
	return f.Advise("Check the route, firewall and load balancer between it and the API server, then restart the kubelet",
		shell.RestartKubelet(v, n.Name))
}
