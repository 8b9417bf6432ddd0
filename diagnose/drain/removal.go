package drain

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/scheduler"
	"kubevitals/watch"
)

// A Removal takes pods off their nodes: a drain, or any other fix that evicts or deletes them.
type Removal struct {
	// Nodes are the nodes that lose pods, in order.
	Nodes []string
	// Pods holds the UIDs of the pods to remove. If it is nil, every pod that a drain evicts is removed.
	Pods sets.Set[string]
	// Evicts is set if the pods are evicted, which respects their budgets, and waited for. Otherwise they are deleted.
	Evicts bool
	// StayOpen is set if the nodes go on taking pods. Apart is set if each takes pods again before the next loses any.
	StayOpen, Apart bool
	// Drains is set if whole nodes are taken out of service.
	Drains bool
	// Dead holds the nodes whose machines are known to be gone, so that nothing on them can come to harm.
	Dead sets.Set[string]
	// Volumes are the volumes of the pods' claims. Unread names the objects that could not be read.
	Volumes scheduler.Volumes
	Unread  []string
	// Owners holds the pods' controllers, as far as they were read.
	Owners map[watch.Ref]Owner
	// Spared holds the workloads that get one more replica meanwhile, with which their budgets allow an eviction.
	Spared sets.Set[watch.Ref]
	// Quick simulates the scheduler only once, with its likeliest choices.
	Quick bool
}

// RemovalOfNodes returns the Removal that drains the nodes. If they stay cordoned together, none takes another's pods.
func RemovalOfNodes(nodes []string, together bool) Removal {
	return Removal{Nodes: nodes, Evicts: true, Drains: true, Apart: !together}
}

// PodsOn lists the pods to remove from the node, in the order of their eviction. The largest go first, since small pods
// fit into the room that is left over.
func (r Removal) PodsOn(s *watch.Snapshot, node string) (pods []*watch.Pod) {
	n := s.Node(node)
	if n == nil {
		return nil
	}
	for _, p := range n.Pods {
		if p.Drainable() && (r.Pods == nil || r.Pods.Has(p.UID)) {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(a, b *watch.Pod) int {
		return cmp.Or(cmp.Compare(b.Requests.CPU, a.Requests.CPU), cmp.Compare(b.Requests.Memory, a.Requests.Memory),
			strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return pods
}

// AllPods lists the pods to remove from every node.
func (r Removal) AllPods(s *watch.Snapshot) (pods []*watch.Pod) {
	for _, node := range r.Nodes {
		pods = append(pods, r.PodsOn(s, node)...)
	}
	return pods
}

// HasSuccessor reports whether removing the pod makes its controller create another.
func HasSuccessor(p *watch.Pod) bool { return p.OwnerKind != "" && !p.Deleting && !p.Ended() }

// EmptyDirFlag returns the flag that lets kubectl drain evict a pod with an emptyDir volume. A dump that does not give
// its version gets the newer flag.
func EmptyDirFlag(server watch.Server) string {
	if server.Minor == 0 || server.Minor >= 20 { // Kubernetes 1.20 renamed the flag.
		return "--delete-emptydir-data"
	}
	return "--delete-local-data"
}
