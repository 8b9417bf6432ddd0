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
	"kubevitals/watch/words"
)

// The first load goes in three steps, so that on a slow link nothing waits behind what matters less:
// these streams; then the pods that they cast suspicion on, with the warnings and the CSRs; then all else.
var first = []watch.Stream{watch.Nodes, watch.Leases, watch.DaemonSets, watch.Namespaces}

const (
	// turnLimit is how long a step that is not coming in holds up the next.
	turnLimit = 3 * time.Second
	// maxSuspectNodes is how many have their pods listed ahead, each with a request of its own.
	maxSuspectNodes = 25
	// maxPending bounds the pods that are listed ahead for not running.
	maxPending = 1000
)

// awaitTurn holds a stream back while those before it are loading for the first time.
func (s *stream) awaitTurn(link context.Context) {
	if slices.Contains(first, s.Name) {
		return
	}
	s.awaitStep(link, func(other *stream) bool { return slices.Contains(first, other.Name) })
	if s.Optional() {
		s.awaitStep(link, func(other *stream) bool { return other.Name == watch.Pods && !s.previewed })
	}
}

func (s *stream) awaitStep(link context.Context, before func(*stream) bool) {
	ctx, cancel := s.client.Within(link, turnLimit)
	defer cancel()
	waiting := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.loaded && slices.ContainsFunc(s.streams, func(other *stream) bool {
			return other.status.State == watch.Loading && other.version == "" && before(other)
		})
	}
	for waiting() && sleep(ctx, 5*time.Millisecond) {
	}
}

// suspects collects, from the nodes and DaemonSets, whose pods may show a cause.
type suspects struct {
	mu sync.Mutex
	// nodes holds the rank of each: the lowest go first.
	nodes      map[string]int
	daemonSets map[watch.Ref]suspectDaemonSet
	count      int
	// silent holds the labels of each silent node.
	silent []labels.Set
	// chosen ends the collecting, which serves only the first load.
	chosen bool
}

type suspectDaemonSet struct {
	ref            watch.Ref
	selector       string
	desired, ready int
	nodes          labels.Selector
}

func (u *suspects) note(obj source.Object, o watch.Observation) {
	if o.Node == nil && o.DaemonSet == nil || o.Op != watch.Listed {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.chosen {
		return
	}
	if u.nodes == nil {
		u.nodes, u.daemonSets = map[string]int{}, map[watch.Ref]suspectDaemonSet{}
	}
	switch n, d := o.Node, o.DaemonSet; {
	case d != nil:
		if selector, err := metav1.LabelSelectorAsSelector(obj.(*appsv1.DaemonSet).Spec.Selector); err == nil &&
			(d.Ready < d.Desired || d.Desired == 0) {
			u.daemonSets[d.Ref()] = suspectDaemonSet{d.Ref(), selector.String(), d.Desired, d.Ready,
				labels.SelectorFromValidatedSet(d.Selector)}
		}
	case watch.ControlPlane(n.Labels):
		u.nodes[n.Name] = 0
	case n.Readiness() != watch.Ready:
		u.nodes[n.Name] = 1
	}
	if o.Node != nil {
		u.count++
		if o.Node.Readiness() == watch.Unknown {
			u.silent = append(u.silent, o.Node.Labels)
		}
	}
}

// choose takes the smallest DaemonSets first, up to two pods for each node, since all these pods come again.
// It leaves out those that are short of no more pods than they select silent nodes.
func (u *suspects) choose() (daemonSets []suspectDaemonSet, nodes []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.chosen = true
	room := max(500, 2*u.count)
	for _, d := range slices.SortedFunc(maps.Values(u.daemonSets), func(a, b suspectDaemonSet) int {
		return cmp.Or(a.desired-b.desired, cmp.Compare(a.ref.String(), b.ref.String()))
	}) {
		unexplained := d.desired - d.ready
		for _, node := range u.silent {
			unexplained -= words.Bit(d.nodes.Matches(node))
		}
		if d.desired == 0 || unexplained > 0 && d.desired <= room {
			daemonSets, room = append(daemonSets, d), room-d.desired
		}
	}
	return daemonSets, slices.SortedFunc(maps.Keys(u.nodes), func(a, b string) int {
		return cmp.Or(u.nodes[a]-u.nodes[b], cmp.Compare(a, b))
	})
}
