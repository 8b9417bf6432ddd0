package listwatch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/watch"
	"kubevitals/watch/source"
)

// The first load goes in three steps, so that on a slow link nothing waits behind what matters less. First come
// firstStreams. Then come the pods of the nodes and DaemonSets that look unwell (the suspects), with the events and the
// CSRs. All else comes last.
var firstStreams = []watch.Stream{watch.Nodes, watch.Leases, watch.DaemonSets, watch.Namespaces}

const (
	// turnLimit is how long a step may hold up the next one while it receives no data.
	turnLimit = 3 * time.Second
	// maxSuspectNodes is how many nodes have their pods listed ahead, each with a request of its own.
	maxSuspectNodes = 25
	// maxPending bounds the Pending pods that are listed ahead of the full list.
	maxPending = 1000
)

// awaitTurn holds a stream back while the streams of earlier steps are loading for the first time.
func (s *stream) awaitTurn(link context.Context) {
	isHeldBack := s.Scope.holdsBack(s.Name)
	if isHeldBack {
		s.Scope.AwaitRest(link)
	}
	if slices.Contains(firstStreams, s.Name) {
		return
	}
	s.awaitStep(link, func(other *stream) bool {
		if s.Scope != nil && !isHeldBack { // All in a scope is needed at once, but its pods must first be chosen.
			return s.Name == watch.Pods && s.Scope.choosesPodsBy(other.Name)
		}
		return slices.Contains(firstStreams, other.Name)
	})
	// An optional source comes last: it also waits until the suspects' pods have been listed. previewed says so, and
	// belongs to the watcher that all streams share.
	if s.Optional() {
		s.awaitStep(link, func(other *stream) bool { return other.Name == watch.Pods && !s.previewed })
	}
}

// awaitStep waits until the streams that goesFirst selects have made their first list, which gives them a version.
// It gives up after turnLimit, which counts only the time in which the link is clear.
func (s *stream) awaitStep(link context.Context, goesFirst func(*stream) bool) {
	ctx, cancel := s.client.WithClearTimeout(link, turnLimit)
	defer cancel()
	waiting := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.loaded { // A stream that has loaded before does not wait.
			return false
		}
		return slices.ContainsFunc(s.streams, func(other *stream) bool {
			awaitsFirstList := other.status.State == watch.Loading && other.version == ""
			return awaitsFirstList && goesFirst(other)
		})
	}
	for waiting() && sleep(ctx, 5*time.Millisecond) {
	}
}

// suspects collects, from the first lists, the nodes and DaemonSets whose pods may show a cause.
type suspects struct {
	mu sync.Mutex
	// nodes holds each suspect node's rank. The lowest rank is listed first.
	nodes map[string]int
	// daemonSets holds all of them, since a scope may ask for any.
	daemonSets map[watch.Ref]listedDaemonSet
	// nodeCount is the number of all nodes.
	nodeCount int
	// silent holds the labels of each silent node.
	silent []labels.Set
	// chosen ends the collecting, which serves only the first load.
	chosen bool
}

// The ranks of suspect nodes.
const (
	controlPlaneRank = iota
	notReadyRank
)

// A listedDaemonSet is what a preview needs to know of a DaemonSet.
type listedDaemonSet struct {
	ref            watch.Ref
	selector       string // of its pods
	desired, ready int
	nodes          labels.Selector // its template's node selector
}

// note takes each observation, and keeps the listed nodes and DaemonSets that are suspects.
func (u *suspects) note(obj source.Object, o watch.Observation) {
	if o.Op != watch.Listed {
		return
	}
	if o.Node == nil && o.DaemonSet == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.chosen {
		return
	}
	if u.nodes == nil {
		u.nodes = map[string]int{}
		u.daemonSets = map[watch.Ref]listedDaemonSet{}
	}
	if o.DaemonSet != nil {
		u.noteDaemonSet(o.DaemonSet, obj.(*appsv1.DaemonSet).Spec.Selector)
	} else {
		u.noteNode(o.Node)
	}
}

func (u *suspects) noteDaemonSet(d *watch.DaemonSet, podSelector *metav1.LabelSelector) {
	selector, err := metav1.LabelSelectorAsSelector(podSelector)
	if err != nil {
		return
	}
	u.daemonSets[d.Ref()] = listedDaemonSet{
		ref: d.Ref(), selector: selector.String(), desired: d.Desired, ready: d.Ready,
		nodes: labels.SelectorFromValidatedSet(d.Selector),
	}
}

// noteNode makes a suspect of every control-plane node, and of any other that is not Ready.
func (u *suspects) noteNode(n *watch.Node) {
	u.nodeCount++
	switch {
	case watch.IsControlPlane(n.Labels):
		u.nodes[n.Name] = controlPlaneRank
	case n.Readiness() != watch.Ready:
		u.nodes[n.Name] = notReadyRank
	}
	if n.Readiness() == watch.Unknown {
		u.silent = append(u.silent, n.Labels)
	}
}

// choose returns the DaemonSets and the nodes whose pods are to be listed ahead. It takes the smallest DaemonSets
// first, up to two pods for each node of the cluster, since the full list brings all these pods again.
func (u *suspects) choose() (daemonSets []listedDaemonSet, nodes []string) {
	const minRoom = 500
	u.mu.Lock()
	defer u.mu.Unlock()
	u.chosen = true
	room := max(minRoom, 2*u.nodeCount)
	smallestFirst := slices.SortedFunc(maps.Values(u.daemonSets), func(a, b listedDaemonSet) int {
		return cmp.Or(a.desired-b.desired, cmp.Compare(a.ref.String(), b.ref.String()))
	})
	for _, d := range smallestFirst {
		worthListing := d.ready < d.desired && d.desired <= room && !u.explainedBySilentNodes(d)
		// One that desires no pod takes no room. It is always listed, though it lacks no pod.
		if d.desired == 0 || worthListing {
			daemonSets = append(daemonSets, d)
			room -= d.desired
		}
	}
	nodes = slices.SortedFunc(maps.Keys(u.nodes), func(a, b string) int {
		return cmp.Or(u.nodes[a]-u.nodes[b], cmp.Compare(a, b))
	})
	return daemonSets, nodes
}

// inScope returns the DaemonSets and the nodes whose pods the scope asks for.
func (u *suspects) inScope(scope *Scope) (daemonSets []listedDaemonSet, nodes []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for ref, d := range u.daemonSets {
		if scope.hasPodsOf(ref) {
			daemonSets = append(daemonSets, d)
		}
	}
	nodes = slices.Clone(scope.Nodes)
	for node, rank := range u.nodes {
		if rank == controlPlaneRank && len(scope.Nodes) > 0 {
			nodes = append(nodes, node)
		}
	}
	return daemonSets, nodes
}

// explainedBySilentNodes reports whether the silent nodes that a DaemonSet selects account for all its missing pods.
func (u *suspects) explainedBySilentNodes(d listedDaemonSet) bool {
	lacking := d.desired - d.ready
	for _, node := range u.silent {
		if d.nodes.Matches(node) {
			lacking--
		}
	}
	return lacking <= 0
}
