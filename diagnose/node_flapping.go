package diagnose

import (
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "node-flapping", Object: watch.KindNode, needs: needsNodes,
		Holds:    "a node left Ready twice or more in 15 minutes, other than while cordoned or on its way out",
		Do:       "Read its kubelet log for a stall, and its load for starvation. Cordon it meanwhile.",
		explains: []string{"heartbeat-late", "node-silent", "pods-ready-on-down-node"},
		many:     "%d nodes keep leaving Ready",
		run:      eachNode(nodeFlapping),
	})
}

func nodeFlapping(v *view, n *watch.NodeRecord) *Finding {
	if len(n.Transitions) < 2 {
		return nil
	}
	left := n.Departures(v.Now.Add(-Window))
	if len(left) < 2 {
		return nil
	}
	f := found(Warning, Certain, left[0].At, "left Ready %d times in %s", len(left), v.ago(left[0].At))
	for _, t := range left[max(0, len(left)-maxListed):] {
		f.saw(t.At, "turned %s (%s)", t.To, t.Reason)
	}
	return f.figure("flaps", float64(len(left))).offer(v.cordon(n), v.drain(n)).advise("Read its kubelet's log", v.readLog(n.Name))
}
