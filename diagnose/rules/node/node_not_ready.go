package node

import (
	"cmp"
	"fmt"
	"strings"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/known"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-not-ready", Object: watch.KindNode,
		Holds: "Ready is False, or the kubelet logs that its PLEG is not healthy; says what the kubelet's reason means",
		Do: "Restart a hung runtime, or repair the network plugin's DaemonSet. " +
			"A drain cannot finish while the runtime is down.",
		Shows: effect.NotReady, Causes: effect.PodsCutOff | effect.Flapping | effect.Errors,
		Many:  "%d nodes are NotReady",
		Judge: rule.EachName(nodeNotReady),
	})
}

func nodeNotReady(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	const runtimeAdvice = "See whether the runtime answers, and restart it if not"
	pods := func() string { return shell.On(v, n.Name, "sudo", "timeout", "10", "crictl", "pods") }
	if n.Node == nil {
		fact := facts.LogFact(v, n, watch.SickPLEG)
		if fact == nil {
			return nil
		}
		return rule.Found(finding.Critical, finding.Likely, fact.First,
			"the container runtime hung: the kubelet could not list pods for %s", words.Seconds(fact.Seconds)).
			Cites(fact).Advise(runtimeAdvice, pods())
	}
	if n.Readiness() != watch.NotReady {
		return nil
	}
	if n.Tabled() {
		return notReadyInTable(v, n)
	}
	ready := n.Node.Condition("Ready")
	f := rule.Found(finding.Critical, finding.Certain, n.Since(), "").
		Saw(n.Since(), "the kubelet says: %s", cmp.Or(ready.Message, ready.Reason, "nothing yet"))
	switch message := known.NotReady(ready.Message); {
	case message != nil:
		f.Summary, f.Confidence, f.Fault, f.Variety = message.Means, message.Confidence, message.Part, message.Means
		f.Advise(runtimeAdvice, pods())
	case n.Node.LacksNetwork():
		f.Fault, f.Summary = "network", "the network plugin is not running"
		f.Variety = f.Summary
		// The kubelet's last clause is the specific one, unless it only says the same.
		clause := ready.Message[strings.LastIndexByte(ready.Message, ':')+1:]
		if !words.ContainsAny(clause, "initialized", "NetworkReady") {
			f.Summary = "its network is not ready: " + words.Gist(clause)
			f.Variety = "its network is not ready: " + gist(n, clause)
		}
		f.Advise("Look at the network plugin's pod on it", podsOn(v, n))
	default:
		f.Summary += cmp.Or(words.Gist(ready.Message), ready.Reason, "it has not reported yet")
		f.Variety = gist(n, cmp.Or(ready.Message, ready.Reason))
		f.Fault = f.Variety
		f.Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
	}
	if facts.KubeletBooting(n.Node) {
		f.Shows = effect.Starting
	}
	near := facts.SignalsNear(v, n, n.Since())
	for _, s := range near[:min(len(near), 3)] {
		f.Saw(facts.SignalStart(s), "%s", facts.QuoteSignal(s))
	}
	f.Summary = fmt.Sprintf("NotReady %s: %s", facts.StateDuration(v, n), f.Summary)
	if why := facts.DowntimeReason(v, n); why != "" {
		f.Severity, f.Summary = finding.Info, fmt.Sprintf("NotReady for %s, as expected (%s)", v.Ago(n.Since()), why)
	}
	return f.Offer(fixes.OfferCordon(v, n))
}

// notReadyInTable has only that word, which kubectl also prints for a silent node.
func notReadyInTable(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	f := rule.Found(finding.Critical, finding.Certain, v.Now, "NotReady, cause unknown: a table does not say why")
	switch why := facts.DowntimeReason(v, n); {
	case why != "":
		f.Severity, f.Summary = finding.Info, "NotReady, as expected ("+why+")"
	case n.Node.Unschedulable:
		f.Severity, f.Summary = finding.Warning, "cordoned and "+f.Summary+", or for how long"
	}
	return f.Like("a table does not say why").
		Advise("Read its conditions", v.Server.Command("describe", "node", n.Name))
}

// gist is a kubelet's message without the parts that differ from node to node, and from one report to the next.
func gist(n *watch.NodeRecord, message string) string {
	return words.Clip(words.Template(strings.TrimSpace(strings.ReplaceAll(message, `"`+n.Name+`"`, "*"))), 160)
}
