// Package drain tells whether draining nodes would finish, and how far a drain has come, whoever began it.
//
// It writes nothing and reads nothing: package remedy does both.
package drain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/resource"

	"kubevitals/internal/budget"
	"kubevitals/internal/source"
	"kubevitals/internal/words"
	"kubevitals/internal/workload"
	"kubevitals/watch"
)

// Facts are what a forecast needs beyond a snapshot, which keeps little of an application's pod.
type Facts struct {
	// Pods are those to evict, by node.
	Pods    map[string][]*corev1.Pod
	Budgets budget.Index
	// Volumes are those that the pods' claims are bound to.
	Volumes map[types.NamespacedName]*corev1.PersistentVolume
	// Unread names what could not be read.
	Unread []string
}

// An Outcome is how a node's drain would end.
type Outcome string

// The outcomes, from the best. The names appear in the output of can-drain.
const (
	Finishes Outcome = "finishes"
	// Waits is for a drain that needs something else to happen first, such as a sick pod's recovery.
	Waits   Outcome = "waits"
	Blocked Outcome = "blocked"
)

// A Forecast is for some nodes. Its JSON form is a contract.
type Forecast struct {
	Nodes []Node `json:"nodes"`
	// Unchecked names what may still make it wrong.
	Unchecked []string `json:"unchecked"`
	// Blind is set if that includes something that often decides a drain.
	Blind bool `json:"blind"`
}

// A Node is the forecast for one.
type Node struct {
	Name    string  `json:"node"`
	Outcome Outcome `json:"outcome"`
	Pods    int     `json:"pods"`
	// Held pods keep the drain from finishing. Stranded ones leave, and have nowhere to go.
	Held     []Note `json:"held"`
	Stranded []Note `json:"stranded"`
	// Lost pods do not come back. The others in Costs lose data, work or their only ready replica for a while.
	Lost  []Note `json:"lost"`
	Costs []Note `json:"costs"`
}

// A Note is about one pod. Its reason completes a sentence that begins with the pod.
type Note struct {
	Pod    watch.Ref `json:"pod"`
	Reason string    `json:"reason"`
	// Budget is the one that holds it. Never means that waiting would not help.
	Budget string `json:"budget,omitzero"`
	Never  bool   `json:"never,omitzero"`
}

// Clear reports whether the drain would finish, and every pod come back.
func (n Node) Clear() bool { return n.Outcome == Finishes && len(n.Stranded)+len(n.Lost) == 0 }

// Evictable reports whether a drain takes the pod, as kubectl's does with --ignore-daemonsets and --force.
func Evictable(p *corev1.Pod) bool {
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && reduce(p).Drainable()
}

func reduce(p *corev1.Pod) *watch.Pod { return source.Named(watch.Pods).Observe(p).Pod }

// Predict forecasts the drain of each node, in order. If they stay cordoned together, none takes another's pods,
// and what one leaves behind counts against the next. Otherwise each is back in service before the next begins.
func Predict(s *watch.Snapshot, facts Facts, nodes []string, together bool) *Forecast {
	var all []*watch.Pod
	for _, name := range nodes {
		for _, p := range facts.Pods[name] {
			all = append(all, reduce(p))
		}
	}
	f := &forecaster{Snapshot: s, facts: facts, census: workload.Count(s, all), unchecked: sets.New(facts.Unread...)}
	forecast := &Forecast{Nodes: []Node{}}
	for i, name := range nodes {
		if i == 0 || !together {
			f.room, f.spent = newRoom(s, words.Either(together, nodes, []string{name})), map[watch.Ref]int32{}
		}
		forecast.Nodes = append(forecast.Nodes, f.node(name))
	}
	forecast.Unchecked = append([]string{}, sets.List(f.unchecked)...)
	forecast.Blind = f.blind || len(facts.Unread) > 0
	return forecast
}

type forecaster struct {
	*watch.Snapshot
	facts     Facts
	census    workload.Census
	unchecked sets.Set[string]
	blind     bool

	room *room
	// spent counts, for each budget, the healthy pods that have left and will not be back.
	spent map[watch.Ref]int32
}

// A mover is a pod to evict.
type mover struct {
	*watch.Pod
	whole   *corev1.Pod
	volumes []*corev1.PersistentVolume
}

func (f *forecaster) node(name string) Node {
	n := Node{
		Name: name, Outcome: Finishes, Pods: len(f.facts.Pods[name]),
		Held: []Note{}, Stranded: []Note{}, Lost: []Note{}, Costs: []Note{},
	}
	record := f.Node(name)
	silent := record != nil && record.Readiness() == watch.Unknown
	for _, m := range f.movers(name) {
		if silent {
			n.hold(Note{Pod: m.Ref(), Reason: "would stay Terminating until its silent kubelet returns"})
		}
		if m.Deleting || m.Ended() {
			continue
		}
		returns := f.place(&n, m)
		f.askBudget(&n, m, returns)
		f.count(&n, m)
	}
	return n
}

// movers puts the largest first, since small pods fit into what those leave.
func (f *forecaster) movers(node string) (all []mover) {
	for _, p := range f.facts.Pods[node] {
		m := mover{Pod: reduce(p), whole: p}
		for _, claim := range source.Claims(p) {
			if volume := f.facts.Volumes[types.NamespacedName{Namespace: p.Namespace, Name: claim}]; volume != nil {
				m.volumes = append(m.volumes, volume)
			}
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b mover) int {
		return cmp.Or(cmp.Compare(b.Requests.CPU, a.Requests.CPU), cmp.Compare(b.Requests.Memory, a.Requests.Memory))
	})
	return all
}

func (n *Node) hold(note Note) {
	n.Held = append(n.Held, note)
	if n.Outcome != Blocked {
		n.Outcome = words.Either(note.Never, Blocked, Waits)
	}
}

// place reports whether the pod's successor would run.
func (f *forecaster) place(n *Node, m mover) bool {
	if m.OwnerKind == "" {
		n.Lost = append(n.Lost, Note{Pod: m.Ref(), Reason: "has no controller, and will not come back"})
		return false
	}
	for name := range resource.PodRequests(m.whole, resource.PodResourcesOptions{}) {
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			f.unchecked.Insert("room for " + string(name))
			f.blind = f.blind || name != corev1.ResourceEphemeralStorage // which is seldom what a node lacks
		}
	}
	if affinity := m.whole.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil &&
		len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		f.unchecked, f.blind = f.unchecked.Insert("pod affinity"), true
	}
	why := f.room.place(m)
	if why != "" {
		n.Stranded = append(n.Stranded, Note{Pod: m.Ref(), Reason: "has nowhere to go: " + why})
	}
	return why == ""
}

// askBudget follows the budget through the drain: each pod that returns gives back what its eviction took.
func (f *forecaster) askBudget(n *Node, m mover, returns bool) {
	verdict := f.facts.Budgets.Judge(m.Pod)
	b := verdict.Budget
	note := Note{Pod: m.Ref(), Reason: verdict.Why, Budget: b.Object.Name}
	switch spent := f.spent[b.Object]; {
	case verdict.Holds():
		note.Never = verdict.Answer >= budget.Never
		n.hold(note)
	case verdict.Answer == budget.Uncovered || !m.Ready:
	case spent >= b.Allowed:
		note.Never, note.Reason = true, fmt.Sprintf("is under the disruption budget %s, which is used up by %s "+
			"that will not come back", b.Object.Name, words.Count(int(spent), "pod"))
		n.hold(note)
	case !returns:
		f.spent[b.Object]++
	}
}

// count notes what the pod's eviction costs, even if it comes back.
func (f *forecaster) count(n *Node, m mover) {
	note := func(reason string) { n.Costs = append(n.Costs, Note{Pod: m.Ref(), Reason: reason}) }
	owner, here := workload.Of(m.Pod), 0
	if record := f.Node(n.Name); record != nil {
		for _, p := range record.Pods {
			here += words.Bit(p.Ready && !p.Deleting && workload.Of(p) == owner)
		}
	}
	switch unguarded := f.facts.Budgets.Judge(m.Pod).Answer == budget.Uncovered; {
	case m.OwnerKind != "" && !workload.Serves(m.Pod):
		note("loses its work so far")
	case workload.Serves(m.Pod) && m.Ready && f.census[owner].Ready == here && (here == 1 || unguarded):
		note("leaves " + workload.Name(owner) + " with no ready pod until a new one starts")
	}
	if slices.ContainsFunc(m.whole.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
		note("loses its emptyDir data")
	}
}

// EmptyDirFlag lets kubectl drain evict a pod that has one. A dump may not say its version.
func EmptyDirFlag(server watch.Server) string {
	return words.Either(server.Minor == 0 || server.Minor >= 20, "--delete-emptydir-data", "--delete-local-data")
}
