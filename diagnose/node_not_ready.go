package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "node-not-ready", Object: watch.KindNode,
		Holds:    "Ready is False, or the kubelet logs that its PLEG is not healthy; says what the kubelet's reason means",
		Do:       "Restart a hung runtime, or repair the network plugin's DaemonSet. Drain the node if that will take time.",
		explains: []string{"pods-ready-on-down-node"},
		many:     "%d nodes are NotReady",
		run:      eachName(nodeNotReady),
	})
}

func nodeNotReady(v *view, n *watch.NodeRecord) *Finding {
	const runtimeAdvice = "See whether the runtime answers, and restart it if not"
	pods := func() string { return ssh(n.Name, "sudo", "timeout", "10", "crictl", "pods") }
	if n.Node == nil {
		fact := v.fact(n, watch.SickPLEG)
		if fact == nil {
			return nil
		}
		return found(Critical, Likely, fact.First, "the container runtime hung: the kubelet could not list pods for %s", seconds(fact.Seconds)).
			cites(fact).advise(runtimeAdvice, pods())
	}
	if n.Readiness() != watch.NotReady {
		return nil
	}
	ready := n.Node.Condition("Ready")
	f := found(Critical, Certain, n.Since(), "").saw(n.Since(), "the kubelet says: %s", cmp.Or(ready.Message, ready.Reason, "nothing yet"))
	switch {
	case strings.Contains(ready.Message, "last seen active"):
		f.Summary, f.Confidence = "the container runtime hangs (PLEG is not healthy)", Likely
		f.advise(runtimeAdvice, pods())
	case strings.Contains(ready.Message, "container runtime is down"):
		f.Summary += "the container runtime is down"
		f.advise(runtimeAdvice, pods())
	case n.Node.LacksNetwork():
		f.Summary += "the network plugin is not running"
		// The kubelet's last clause is the specific one, unless it only says the same.
		if clause := ready.Message[strings.LastIndexByte(ready.Message, ':')+1:]; !containsAny(clause, "initialized", "NetworkReady") {
			f.Summary = "its network is not ready: " + words.Clip(strings.TrimSpace(clause), 160)
		}
		f.advise("Look at the network plugin's pod on it", v.Server.Command("get", "pods", "-A", "--field-selector", "spec.nodeName="+n.Name))
	default:
		f.Summary += cmp.Or(words.Clip(ready.Message, 160), ready.Reason, "it has not reported yet")
		f.advise("Read its kubelet's log", v.readLog(n.Name))
	}
	f.variety, f.Summary = f.Summary, fmt.Sprintf("NotReady for %s: %s", v.ago(n.Since()), f.Summary)
	if excuse := v.excuse(n); excuse != "" {
		f.Severity, f.Summary = Info, fmt.Sprintf("NotReady for %s, as expected (%s)", v.ago(n.Since()), excuse)
	}
	return f.offer(v.cordon(n), v.drain(n))
}
