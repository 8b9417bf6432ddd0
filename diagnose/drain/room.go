package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"kubevitals/internal/source"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// A room is the cluster as the scheduler would see it, with the pods that the forecast has moved so far.
// It asks the scheduler's hard questions only, and counts on no preemption.
type room struct {
	*watch.Snapshot
	closed sets.Set[string]
	// pods holds the nodes whose pods differ from the snapshot's.
	pods map[string][]*watch.Pod
}

func newRoom(s *watch.Snapshot, closed []string) *room {
	return &room{Snapshot: s, closed: sets.New(closed...), pods: map[string][]*watch.Pod{}}
}

func (r *room) podsOn(n *watch.NodeRecord) []*watch.Pod {
	if pods, changed := r.pods[n.Name]; changed {
		return pods
	}
	return n.Pods
}

// A filter says what keeps a pod off a node, as a clause that follows a count of nodes. It is empty if nothing does.
type filter func(*watch.NodeRecord) string

// place moves the pod to the first node that takes it, or says why none does.
func (r *room) place(m mover) (why string) {
	if from := r.Node(m.Node); from != nil {
		r.pods[from.Name] = slices.DeleteFunc(slices.Clone(r.podsOn(from)), func(p *watch.Pod) bool { return p.UID == m.UID })
	}
	filters := slices.Concat([]filter{selected(m), tolerated(m), reachesVolumes(m)}, r.neighbourFilters(m),
		[]filter{r.fits(m)})
	refusals := map[string]int{}
nodes:
	for n := range r.Registered() {
		if r.closed.Has(n.Name) || n.Node.Closed() || n.Readiness() != watch.Ready {
			continue
		}
		for _, refuses := range filters {
			if reason := refuses(n); reason != "" {
				refusals[reason]++
				continue nodes
			}
		}
		r.pods[n.Name] = append(slices.Clip(r.podsOn(n)), m.Pod)
		return ""
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(refusals)) {
		parts = append(parts, fmt.Sprintf("%s %s", words.Count(refusals[reason], "node"), reason))
	}
	return cmp.Or(strings.Join(parts, ", "), "no other node is Ready and open to pods")
}

func typed(n *watch.NodeRecord) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Node.Labels}}
}

func selected(m mover) filter {
	required := nodeaffinity.GetRequiredNodeAffinity(m.whole)
	reason := "without " + cmp.Or(words.Labels(m.whole.Spec.NodeSelector), "the labels of its affinity")
	if m.whole.Spec.Affinity != nil && m.whole.Spec.Affinity.NodeAffinity != nil {
		reason = "outside its node affinity or selector"
	}
	return func(n *watch.NodeRecord) string {
		matches, _ := required.Match(typed(n)) // a malformed term matches nothing
		return words.Either(matches, "", reason)
	}
}

func tolerated(m mover) filter {
	return func(n *watch.NodeRecord) string {
		for _, taint := range n.Node.Taints {
			if taint.Effect != corev1.TaintEffectPreferNoSchedule &&
				!schedule.TolerationsTolerateTaint(klog.Logger{}, m.whole.Spec.Tolerations, &taint, true) {
				return "with the taint " + taint.Key
			}
		}
		return ""
	}
}

// reachesVolumes also reads a volume's labels, which tied it to its zones before it could have a node affinity.
func reachesVolumes(m mover) filter {
	return func(n *watch.NodeRecord) string {
		for _, v := range m.volumes {
			reaches := !slices.ContainsFunc(source.ZoneLabels, func(key string) bool {
				zone := n.Node.Labels[key]
				return v.Labels[key] != "" && zone != "" && !slices.Contains(strings.Split(v.Labels[key], "__"), zone)
			})
			if affinity := v.Spec.NodeAffinity; reaches && affinity != nil && affinity.Required != nil {
				reaches, _ = schedule.MatchNodeSelectorTerms(typed(n), affinity.Required) // as for a pod's
			}
			if !reaches {
				return "out of reach of its volume " + v.Name
			}
		}
		return ""
	}
}

func (r *room) fits(m mover) filter {
	return func(n *watch.NodeRecord) string {
		free, count := n.Node.Allocatable, 0
		for _, p := range r.podsOn(n) {
			if !p.Bound || p.Ended() {
				continue
			}
			for _, held := range p.Detail().HostPorts {
				if slices.ContainsFunc(m.Detail().HostPorts, held.Clashes) {
					return fmt.Sprintf("with port %d taken", held.Number)
				}
			}
			free.CPU, free.Memory, count = free.CPU-p.Requests.CPU, free.Memory-p.Requests.Memory, count+1
		}
		switch need := m.Requests; {
		case need.CPU > max(0, free.CPU):
			return fmt.Sprintf("without %dm of CPU free", need.CPU)
		case need.Memory > max(0, free.Memory):
			return "without " + words.Bytes(float64(need.Memory)) + " of memory free"
		case n.Node.MaxPods > 0 && count >= n.Node.MaxPods:
			return "with no pod slot free"
		}
		return ""
	}
}
