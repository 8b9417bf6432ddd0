package diagnose

import (
	"fmt"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "pods-stuck-unready", Object: watch.KindNode, needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "a node has been Ready again for a minute, and pods with ready containers are still marked not Ready",
		Do:    "Restart the kubelet, which makes it report every pod again, or delete the pods.",
		many:  "pods on %d nodes are still marked not Ready",
		run:   eachNode(podsStuckUnready),
	})
}

func podsStuckUnready(v *view, n *watch.NodeRecord) *Finding {
	if n.Marked == 0 || v.down(n) || v.age(n.Since()) < time.Minute {
		return nil
	}
	f := found(Critical, Likely, n.Since(), "").saw(n.Since(), "the node turned Ready")
	count := 0
	for _, p := range sortedPods(n.Pods) {
		if p.Marked() && v.age(p.ReadySince) >= time.Minute {
			count++
			if count <= maxListed {
				f.saw(p.ReadySince, "%s was marked not Ready, though its containers are ready", p.Ref())
			}
		}
	}
	if count == 0 {
		return nil
	}
	f.Summary = fmt.Sprintf("Ready again, but nothing has undone the not-Ready mark on %s, which Services leave out", words.Count(count, "pod"))
	return f.figure("pods", float64(count)).advise("Restart the kubelet; the pods keep running", v.restartKubelet(n.Name))
}
