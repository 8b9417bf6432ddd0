package diagnose

import (
	"slices"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "api-connection-lost", Object: watch.KindNode,
		Holds:    "the kubelet logs that its heartbeats cannot reach the API server, or that a webhook denies its Lease",
		Do:       "Restart a kubelet that clings to a dead connection. Exempt kube-node-lease from the webhook.",
		explains: slices.Concat(nodeSymptoms, []string{"status-stall"}),
		many:     "the heartbeats of %d nodes do not get through to the API server",
		run:      eachName(apiConnectionLost),
	})
}

func apiConnectionLost(v *view, n *watch.NodeRecord) *Finding {
	if denied := v.fact(n, watch.LeaseDenied); denied != nil {
		return found(v.ifDown(n), Certain, denied.First, "the webhook %s blocks its Lease", denied.Subject).cites(denied).like("the webhook "+denied.Subject).
			advise("Exempt the namespace kube-node-lease from that webhook", v.Server.Command("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"))
	}
	fact := v.fact(n, watch.LostConnection)
	if fact == nil {
		return nil
	}
	f := found(v.ifDown(n), Likely, fact.First, "its heartbeats do not reach the API server: %s (%s)", fact.Subject, words.Count(fact.Count, "time")).cites(fact).like(fact.Subject)
	// Every kubelet loses a few when an API server restarts.
	if n.Node == nil && fact.Last.Sub(fact.First) < v.Grace.Period/2 && !strings.Contains(fact.Subject, "closed") {
		f.Severity = Info
	}
	if strings.Contains(fact.Subject, "closed") {
		return f.advise("The kubelet keeps using a dead connection. Restart it", v.restartKubelet(n.Name))
	}
	return f.advise("Check the route, firewall and load balancer between it and the API server, then restart the kubelet", v.restartKubelet(n.Name))
}
