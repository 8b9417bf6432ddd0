package diagnose

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "pods-ready-on-down-node", Object: watch.KindNode, needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "pods still look ready on a node that is not, and get no traffic",
		Do:    "Do not trust their READY column. They recover with the node, or are evicted after their toleration runs out.",
		run:   eachNode(podsReadyOnDownNode),
	})
}

func podsReadyOnDownNode(v *view, n *watch.NodeRecord) *Finding {
	if n.Readiness() == watch.Ready || v.excuse(n) != "" {
		return nil
	}
	f := found(Warning, Likely, n.Since(), "")
	var names []string
	for _, p := range sortedPods(n.Pods) {
		if p.Phase != corev1.PodRunning || p.Deleting || !p.Ready && !p.ContainersReady {
			continue
		}
		names = append(names, p.Ref().String())
		if len(names) <= maxListed {
			f.saw(n.Since(), "%s %s", p.Ref(), either(p.Ready, "is still marked Ready: what is sent to it may be lost", "shows ready containers, but Services have dropped it"))
		}
	}
	if len(names) == 0 {
		return nil
	}
	f.Summary = fmt.Sprintf("%s ready but %s no traffic: %s", words.Count(len(names), "pod")+words.Agree(len(names), " looks", " look"), words.Agree(len(names), "gets", "get"), words.List(names, 2))
	return f.figure("pods", float64(len(names)))
}
