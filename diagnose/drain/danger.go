package drain

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Danger is a harm that cannot be taken back, or that lasts until someone acts. Its JSON form is a contract.
type Danger struct {
	Kind DangerKind `json:"kind"`
	Text string     `json:"text"`
	// Victims names the pods or workloads. Where chance decides which, there is only their Count.
	Victims []string `json:"-"`
	Count   int      `json:"-"`
}

// A DangerKind classifies a Danger. The values appear in JSON output.
type DangerKind string

// The kinds, from the worst.
const (
	LosesQuorum   DangerKind = "quorum"
	StopsWorkload DangerKind = "workload-down"
	StrandsPods   DangerKind = "stranded"
	LosesPods     DangerKind = "lost"
	LosesData     DangerKind = "local-data"
)

// Covers reports whether a user who has accepted d has thereby accepted the other danger too.
func (d Danger) Covers(other Danger) bool {
	return d.Kind == other.Kind && d.Count >= other.Count && sets.New(d.Victims...).HasAll(other.Victims...)
}

// harm gathers the dangers of one forecast.
type harm struct {
	quorum   string           // describes the loss of quorum, if any
	down     sets.Set[string] // the workloads left with no ready pod
	stranded int              // counts the replacements that would stay Pending
	// These name the pods whose controller makes no replacement, that have no controller, and that lose local data.
	unreplaced, lost, data []string
}

func newHarm() *harm { return &harm{down: sets.New[string]()} }

// add records the harm to the pods that leave one node.
func (h *harm) add(n Node, leaving []*watch.Pod) {
	h.stranded += n.pending()
	h.unreplaced = append(h.unreplaced, n.unreplaced()...)
	for _, note := range n.Lost {
		h.lost = append(h.lost, note.Pod.String())
	}
	for _, p := range leaving {
		if !p.Deleting && !p.Ended() && len(p.LocalData()) > 0 {
			h.data = append(h.data, p.Ref().String())
		}
	}
}

func (h *harm) dangers() []Danger {
	all := []Danger{}
	if h.quorum != "" {
		all = append(all, Danger{Kind: LosesQuorum, Text: h.quorum})
	}
	if down := sets.List(h.down); len(down) > 0 {
		all = append(all, WorkloadsDown(down))
	}
	if h.stranded > 0 {
		all = append(all, stranding(h.stranded))
	}
	if len(h.unreplaced) > 0 {
		text := words.List(h.unreplaced, 2) + " would not be replaced"
		all = append(all, Danger{Kind: StrandsPods, Text: text, Victims: h.unreplaced})
	}
	if len(h.lost) > 0 {
		text := "pods with no controller will be lost permanently: " + words.List(h.lost, 2)
		all = append(all, Danger{Kind: LosesPods, Text: text, Victims: h.lost})
	}
	if len(h.data) > 0 {
		text := "local data will be lost, of " + words.List(h.data, 2)
		all = append(all, Danger{Kind: LosesData, Text: text, Victims: h.data})
	}
	return all
}

func stranding(count int) Danger {
	return Danger{Kind: StrandsPods, Text: words.Count(count, "pod") + " would stay Pending", Count: count}
}

// AddStranded adds the count of pods that a drain has already stranded to the forecast's danger of Pending pods. It
// does nothing if the forecast has no such danger.
func (f *Forecast) AddStranded(count int) {
	for i, d := range f.Dangers {
		if d.Kind == StrandsPods && d.Count > 0 {
			f.Dangers[i] = stranding(d.Count + count)
		}
	}
}

// WorkloadsDown returns the danger that the named workloads would be left with no ready pod.
func WorkloadsDown(workloads []string) Danger {
	text := words.List(workloads, 2) + " would be left with no ready pod"
	return Danger{Kind: StopsWorkload, Text: text, Victims: workloads}
}

// quorumLoss returns a warning if, without the named nodes, half of the control plane or more is out of service. A
// drain stops no static pod, but it is done in order to stop the machine. A single member has no quorum to keep.
func quorumLoss(s *watch.Snapshot, nodes []string) string {
	concerned := slices.ContainsFunc(nodes, func(name string) bool {
		n := s.Node(name)
		return n != nil && n.Readiness() == watch.Ready && watch.IsControlPlane(n.Node.Labels)
	})
	if !concerned {
		return ""
	}
	members := quorumMembers(s)
	var serving, leaving int
	for _, n := range members {
		switch {
		case slices.Contains(nodes, n.Name):
			leaving++
		case n.Readiness() == watch.Ready && !n.Node.CordonedOrRemoving():
			serving++
		}
	}
	if len(members) < 2 || leaving == 0 || 2*serving > len(members) {
		return ""
	}
	return fmt.Sprintf("only %d of the %d control-plane nodes would be in service, which is too few for etcd's quorum",
		serving, len(members))
}

// quorumMembers are the nodes that are labelled as etcd's or, where none is, those of the control plane.
func quorumMembers(s *watch.Snapshot) []*watch.NodeRecord {
	var etcd, controlPlane []*watch.NodeRecord
	for n := range s.Registered() {
		if _, labelled := n.Node.Labels["node-role.kubernetes.io/etcd"]; labelled {
			etcd = append(etcd, n)
		} else if watch.IsControlPlane(n.Node.Labels) {
			controlPlane = append(controlPlane, n)
		}
	}
	if len(etcd) > 0 {
		return etcd
	}
	return controlPlane
}
