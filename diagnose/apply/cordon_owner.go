package apply

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// Before we lift a cordon of ours, at the end of a fix or in an undo, we must know that nobody else relies on it.
// whoseCordon tells whether it has been replaced by someone else's, and drainedByOthers whether someone has begun a
// drain behind it. A step is one write of a fix, and an Entry is the fix's record in the undo log.

// cordonPath addresses the field that a cordon sets.
var cordonPath = []string{"spec", "unschedulable"}

// cordons reports whether the step cordons a node.
func (s *step) cordons() bool {
	return slices.ContainsFunc(s.Changes, func(c fixes.Change) bool {
		return slices.Equal(c.Path, cordonPath) && c.After == true
	})
}

// A receipt is what the server said of our cordon, by which we tell it from a later cordon.
// Its JSON form is part of the undo log's format.
type receipt struct {
	// Version is the Node's resourceVersion after our write, and Stamp is the server's time for that write, if it keeps
	// one.
	Version string    `json:"version,omitzero"`
	Stamp   time.Time `json:"stamp,omitzero"`
}

func receiptOf(node *unstructured.Unstructured) receipt {
	return receipt{Version: node.GetResourceVersion(), Stamp: observe(watch.Nodes, node.Object).Node.Cordoned}
}

// An ownership says who set a node's cordon.
type ownership int

const (
	unknownOwner ownership = iota
	ours
	theirs
)

// whoseCordon tells whether the node still has the cordon of that receipt, or one that somebody set after ours was
// gone. planned is when our fix began. A Node's Cordoner is the field manager of its cordon, if known.
func (a api) whoseCordon(
	ctx context.Context, d *diagnose.Diagnosis, r receipt, planned time.Time, node *unstructured.Unstructured,
) ownership {
	current := observe(watch.Nodes, node.Object).Node
	if current.Cordoner != "" && current.Cordoner != fieldManager {
		return theirs
	}
	if owner := a.replayCordon(ctx, r.Version, node); owner != unknownOwner {
		return owner
	}
	// A busy server forgets within seconds, but our own watch may have seen a second cordon follow ours.
	if cordonsSeenSince(d.Node(node.GetName()), planned) > 1 {
		return theirs
	}
	// Every kubevitals writes under the same name, so only the cordon's time can show that it is the receipt's.
	if current.Cordoner == fieldManager && r.fitsCordonAt(current.Cordoned, planned) {
		return ours
	}
	return unknownOwner
}

// cordonsSeenSince counts how often our watch has seen the node become cordoned since that time.
func cordonsSeenSince(n *watch.NodeRecord, since time.Time) (count int) {
	if n == nil {
		return 0
	}
	for _, change := range n.Changes {
		if change.Kind == watch.Cordoned && !change.At.Before(since) {
			count++
		}
	}
	return count
}

// fitsCordonAt reports whether a cordon that the server dates at that time can be the receipt's.
func (r receipt) fitsCordonAt(cordoned, planned time.Time) bool {
	if !r.Stamp.IsZero() {
		return cordoned.Equal(r.Stamp)
	}
	// The server's answer was lost, so all we know is that our write came soon after its plan.
	return cordoned.Sub(planned) < maxInFlight
}

// replayCordon goes through the Node's changes since that version, to see whether our cordon was ever lifted.
// The owner is unknown if the server no longer remembers that far back.
func (a api) replayCordon(ctx context.Context, version string, node *unstructured.Unstructured) ownership {
	switch version {
	case "":
		return unknownOwner
	case node.GetResourceVersion():
		return ours
	}
	const replayTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, replayTimeout)
	defer cancel()
	watchNode := func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", node.GetName()).String()
		return a.typed.CoreV1().Nodes().Watch(ctx, options)
	}
	// A busy server may end a watch early, and then it is resumed.
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: watchNode})
	if err != nil {
		return unknownOwner
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		changed, isNode := event.Object.(*corev1.Node)
		switch {
		case !isNode || event.Type != apiwatch.Modified:
			return unknownOwner
		case !changed.Spec.Unschedulable:
			return theirs
		case changed.ResourceVersion == node.GetResourceVersion():
			return ours
		}
	}
	return unknownOwner
}

// drainedByOthers reports whether someone has begun to empty a node on which the entry has put a cordon. A drain writes
// nothing to a Node that is cordoned already, so only its pods, or an autoscaler's marks, can tell. leavingBefore holds
// the UIDs of the pods that were being deleted before the entry began, which do not count.
func (e *Entry) drainedByOthers(d *diagnose.Diagnosis, name string, leavingBefore sets.Set[string]) bool {
	n := d.Node(name)
	if !n.IsRegistered() {
		return false
	}
	drainsForUpdate := n.Node.MachineConfigUpdate != nil && n.Node.MachineConfigUpdate.Draining
	if n.Node.Deleting || n.Node.RemovalTaint() != nil || drainsForUpdate {
		return true
	}
	leaving := facts.Filter(workload.DrainablePods(n), func(p *watch.Pod) bool { return p.Deleting })
	return slices.ContainsFunc(append(leaving, n.DepartedPods...), func(p *watch.Pod) bool {
		// A batch pod ends by itself, and a pod in one of the entry's steps was removed by us.
		return !p.Batch && !leavingBefore.Has(p.UID) && !e.anyStep(func(s *step) bool { return s.UID == p.UID })
	})
}

// terminatingPods returns the UIDs of the pods that are being deleted from the nodes that the entry cordons.
// It takes only those for which keep is true, given the time at which the pod's grace period ends.
func (e *Entry) terminatingPods(d *diagnose.Diagnosis, keep func(deadline time.Time) bool) sets.Set[string] {
	leaving := sets.New[string]()
	for _, s := range e.Steps {
		n := d.Node(s.Object.Name)
		if n == nil || !s.cordons() {
			continue
		}
		for _, p := range n.Pods {
			if p.Deleting && keep(p.Detail().DeleteBy) {
				leaving.Insert(p.UID)
			}
		}
	}
	return leaving
}
