package facts

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"kubevitals/watch"
)

// LoopTraces are what a loop leaves in a dump, where no pod can be seen to come and go.
type LoopTraces struct {
	// Event has counted the pods, if any has.
	Event *watch.Event
	// Rejected are pods that their kubelet refused for Reason, one after another. Events may give the reason too.
	Rejected []*watch.Pod
	Reason   string
	Nodes    []string
}

// FindLoopTraces returns nil unless the view is of a dump that shows the DaemonSet to loop.
func FindLoopTraces(v *View, d *watch.DaemonSetRecord) *LoopTraces {
	if v.Covers().Changes {
		return nil
	}
	t := &LoopTraces{Event: countingEvent(v, d), Rejected: rejectedInTurn(v, d)}
	if t.Event == nil && t.Rejected == nil {
		return nil
	}
	for _, p := range t.Rejected {
		t.Nodes = append(t.Nodes, p.Node)
	}
	for _, p := range allPods(d) {
		if refusedByKubelet(p) {
			t.Reason, t.Nodes = p.Detail().Reason, append(t.Nodes, p.Node)
		}
	}
	for _, s := range v.Signals {
		ofDaemon := s.Object.Kind == watch.KindPod && s.Object.Namespace == d.Namespace && namedAfter(s.Object.Name, d)
		if ofDaemon && (s.Reason == "Evicted" || RejectedForLabel(s.Reason)) {
			t.Reason, t.Nodes = cmp.Or(t.Reason, s.Reason), append(t.Nodes, s.Node)
		}
	}
	for _, e := range d.Events {
		if m := failedPodEvent.FindStringSubmatch(e.Message); m != nil && v.Age(e.Last) < Window {
			t.Nodes = append(t.Nodes, nodeAmong(d, m[1], m[2]))
		}
	}
	slices.Sort(t.Nodes)
	t.Nodes = slices.DeleteFunc(slices.Compact(t.Nodes), func(name string) bool { return name == "" })
	return t
}

// RejectedForLabel reports whether a kubelet's reason for refusing a pod is that its node does not match the pod's selector.
func RejectedForLabel(reason string) bool {
	return reason == "MatchNodeSelector" || reason == "NodeAffinity"
}

var failedPodEvent = regexp.MustCompile(`Found failed daemon pod \S+/(\S+) on node ([^\s,]+)`)

// nodeAmong allows for an old controller, which swaps the names of the pod and the node.
func nodeAmong(d *watch.DaemonSetRecord, pod, node string) string {
	if namedAfter(node, d) {
		return pod
	}
	return node
}

// namedAfter reports whether that could be the name of one of its pods.
func namedAfter(pod string, d *watch.DaemonSetRecord) bool {
	return pod[:max(0, len(pod)-len("-abcde"))] == d.Name
}

// countingEvent finds one that still goes on, and has counted far more pods than nodes that come and go would need.
func countingEvent(v *View, d *watch.DaemonSetRecord) (most *watch.Event) {
	for _, e := range d.Events {
		least := map[string]int{"FailedDaemonPod": 100, "SuccessfulCreate": 1000, "SuccessfulDelete": 1000}[e.Reason]
		many := least > 0 && e.Count >= max(least, 50*d.Desired)
		quick := e.Last.Sub(e.First) <= time.Duration(min(e.Count, 1e8))*30*time.Second
		if many && quick && v.Age(e.Last) < Window && (most == nil || e.Count > most.Count) {
			most = e
		}
	}
	return most
}

func allPods(d *watch.DaemonSetRecord) []*watch.Pod {
	pods := slices.Clone(d.Pods)
	for _, ended := range d.Ended {
		pods = append(pods, ended.Pod)
	}
	return pods
}

func refusedByKubelet(p *watch.Pod) bool {
	return neverAdmitted(p) && p.Detail().Reason != "NodeShutdown" && p.Detail().Reason != "Terminated" &&
		p.Detail().Reason != "Shutdown" || p.Ended() && p.Detail().Reason == "Evicted"
}

// rejectedInTurn finds three or more new pods that were refused on one node. Where a table does not name the nodes,
// they must be seen to go as well, since a node's one failed pod may stay for minutes.
func rejectedInTurn(v *View, d *watch.DaemonSetRecord) (pods []*watch.Pod) {
	byNode := map[string][]*watch.Pod{}
	for _, p := range allPods(d) {
		if refusedByKubelet(p) && v.Age(p.Created) < 2*time.Minute {
			byNode[p.Node] = append(byNode[p.Node], p)
		}
	}
	for node, there := range byNode {
		going := slices.ContainsFunc(there, func(p *watch.Pod) bool {
			return p.Deleting || v.Age(p.Created) < 10*time.Second
		})
		if len(there) >= 3 && (node != "" || going) {
			pods = append(pods, there...)
		}
	}
	return SortedPods(pods)
}
