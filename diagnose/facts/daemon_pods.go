package facts

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
)

// This file tells where a DaemonSet is stuck or loops.

// SortedPods returns them by namespace and name.
func SortedPods(pods []*watch.Pod) []*watch.Pod {
	pods = slices.Clone(pods)
	slices.SortFunc(pods, func(a, b *watch.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// LoopingNodes lists the nodes on which the DaemonSet is still replacing pod after pod.
func LoopingNodes(s *watch.Snapshot, d *watch.DaemonSetRecord) (nodes []string) {
	if s.Now.Sub(d.LastCreate) > Window {
		return nil
	}
	for name, c := range d.ByNode {
		r := c.Replaced
		if len(r) < 3 || c.Generation != d.Generation || r[len(r)-1].Sub(r[len(r)-3]) > 2*time.Minute {
			continue
		}
		n := s.Node(name)
		if n != nil && n.Node != nil && n.Leaving() != "" && n.Readiness() != watch.Ready {
			continue // a kubelet that is shutting down rejects every pod
		}
		if n != nil && neverAdmitted(c.Last) && slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool {
			return p.Ready && p.Workload() == d.Ref()
		}) {
			continue // what kept them out has let one in
		}
		// Since 1.12 each wait is twice the last.
		if s.Now.Sub(r[len(r)-1]) <= max(5*time.Second, 3*r[len(r)-1].Sub(r[len(r)-2])) {
			nodes = append(nodes, name)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// neverAdmitted reports whether the kubelet refused the pod before it ran.
func neverAdmitted(p *watch.Pod) bool {
	return p != nil && p.Ended() && len(p.Detail().Containers) == 0 && p.Detail().Reason != "" &&
		p.Detail().Reason != "Evicted"
}
