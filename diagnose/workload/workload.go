// Package workload sees pods as their owners do: how many replicas are ready, and what the loss of a node costs.
package workload

import (
	"fmt"
	"slices"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// The kinds that behave differently when a pod is lost.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
	Job         = "Job"
)

// Of names the pod's Deployment if it has one, or else its controller, or else the pod itself.
func Of(p *watch.Pod) watch.Ref {
	owner := p.Workload()
	if owner.Kind != "ReplicaSet" {
		return owner
	}
	// A Deployment labels its pods so, and names each ReplicaSet after itself and a hash.
	const label = "pod-template-hash="
	hashed := strings.HasPrefix(string(p.Labels), label) || strings.Contains(string(p.Labels), ","+label)
	if dash := strings.LastIndexByte(owner.Name, '-'); hashed && dash > 0 {
		return watch.Ref{Kind: Deployment, Namespace: p.Namespace, Name: owner.Name[:dash]}
	}
	return owner
}

// Name is a workload within a sentence.
func Name(w watch.Ref) string { return w.Kind + " " + w.String() }

// Serves reports whether the pod's owner keeps a number of them ready.
// A batch pod ends, and a bare one has no successor.
func Serves(p *watch.Pod) bool { return p.OwnerKind != "" && p.OwnerKind != Job && !p.Batch }

// Replica reports whether the pod is one of several alike, with no state, whose successor can run beside it.
func Replica(p *watch.Pod) bool {
	return (p.OwnerKind == "ReplicaSet" || p.OwnerKind == "ReplicationController") && !Stateful(p) && !p.HostData
}

// Replicas counts a workload's pods that are not on a silent node, nor on their way out.
type Replicas struct {
	Ready, Unready int
	// Newest is the youngest of the unready.
	Newest *watch.Pod
	// stranded counts its pods on every silent node, but for those in replaced, whose successors have been made.
	stranded, replaced int
}

// A Census holds the replicas of some workloads.
type Census map[watch.Ref]Replicas

// Count takes the census of those pods' workloads. It walks every pod of the cluster, so ask for many at once.
func Count(s *watch.Snapshot, pods []*watch.Pod) Census {
	census, wanted, namespaces := Census{}, map[watch.Ref]*Replicas{}, map[string]bool{}
	for _, p := range pods {
		if owner := Of(p); wanted[owner] == nil {
			wanted[owner], namespaces[p.Namespace] = &Replicas{}, true
		}
	}
	if len(wanted) == 0 {
		return census
	}
	each := func(pods []*watch.Pod, count func(*Replicas, *watch.Pod)) {
		for _, p := range pods {
			if !namespaces[p.Namespace] || p.Ended() {
				continue
			}
			if r := wanted[Of(p)]; r != nil {
				count(r, p)
			}
		}
	}
	each(s.Unplaced(), (*Replicas).add)
	for _, n := range s.Nodes {
		each(n.Pods, words.Either(n.Readiness() == watch.Unknown, (*Replicas).lose, (*Replicas).add))
	}
	for owner, r := range wanted {
		census[owner] = *r
	}
	return census
}

func (r *Replicas) lose(p *watch.Pod) {
	r.stranded, r.replaced = r.stranded+words.Bit(!replaced(p)), r.replaced+words.Bit(replaced(p))
}

// replaced reports whether the pod's successor has been made. A StatefulSet waits until the pod is gone.
func replaced(p *watch.Pod) bool { return p.Deleting && p.OwnerKind != StatefulSet }

func (r *Replicas) add(p *watch.Pod) {
	switch {
	case p.Deleting:
	case p.Ready:
		r.Ready++
	default:
		if r.Unready++; r.Newest == nil || p.Created.After(r.Newest.Created) {
			r.Newest = p
		}
	}
}

// On lists the pods that a drain would take off the node, and that have not ended.
func On(n *watch.NodeRecord) []*watch.Pod {
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool { return !p.Drainable() || p.Ended() })
}

// WhyUnready is a clause about a pod that is not ready.
func WhyUnready(s *watch.Snapshot, p *watch.Pod) string {
	detail := p.Detail()
	if !p.Bound {
		said, _, _ := strings.Cut(detail.Message, " preemption:")
		return strings.TrimSuffix(p.Name+" is not scheduled: "+words.Clip(said, 200), ": ")
	}
	for _, signal := range slices.Backward(s.Signals) {
		if signal.Object == p.Ref() && signal.Reason != "FailedScheduling" && !signal.Last.Before(p.Created) {
			return fmt.Sprintf("%s on %s: %s", p.Name, p.Node, words.Clip(signal.Example, 200))
		}
	}
	return p.Name + " is starting on " + p.Node
}

// SeesAll reports whether we have every namespace's pods, so that a count of those on a node is whole.
func SeesAll(s *watch.Snapshot) bool {
	return s.Has(watch.Pods) && s.Streams[watch.Pods].Namespace == ""
}
