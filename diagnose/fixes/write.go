package fixes

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// A Write is a [Patch], a [Delete], an [Evict] or a [DrainNode]. Package apply binds each to its object's UID, reads
// the object again just before the write, and notes the write in the undo log before it is sent.
type Write interface{ isWrite() }

// A Patch changes fields of an object. An undo puts back those that nobody has changed since.
type Patch struct {
	// Object is as the fix has read it.
	Object  *unstructured.Unstructured
	Changes []Change
	Check   Check
	// Pause is a wait before the write, for some cache to see the write before it.
	Pause time.Duration
	// AddsCommand adds the patch's kubectl equivalent to the preview, for a patch that the offer's command lacks.
	AddsCommand bool
}

// A Delete deletes an object. Any object but a pod is saved in the undo log first, and an undo creates it again.
type Delete struct {
	Object watch.Ref
	UID    string
	// Force deletes a pod without waiting for its kubelet.
	Force bool
	Check Check
	// Pause is as for a Patch. The first write of a plan does not wait.
	Pause time.Duration
}

// An Evict evicts pods, within their disruption budgets.
type Evict struct {
	Pods []*watch.Pod
	// CordonUntil, if set, has each of the pods' nodes cordoned first, and uncordoned once it reports true for the node.
	// The cordons are lifted however the fix ends.
	CordonUntil func(v *facts.View, node string) bool
}

// A DrainNode evicts the pods that kubectl's drain would. The plan must also cordon the node.
type DrainNode struct {
	Node *unstructured.Unstructured
	// ScalesUp is that of the offer.
	ScalesUp bool
}

func (Patch) isWrite()     {}
func (Delete) isWrite()    {}
func (Evict) isWrite()     {}
func (DrainNode) isWrite() {}

// A Check, if set, refuses a write whose object has changed in a way that matters. It gets the object as read just
// before the write. Its error follows the object's name in a sentence, as in "has come back since the preview".
// live lets it ask the server for more.
type Check func(live Live, now *unstructured.Unstructured) error

// RefOf names an object that was read from the server.
func RefOf(obj *unstructured.Unstructured) watch.Ref {
	return watch.Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// CheckUID returns an error if obj is nil, or has another UID. An empty uid fits any object.
func CheckUID(ref watch.Ref, uid string, obj *unstructured.Unstructured) error {
	if obj == nil {
		return fmt.Errorf("%s %s no longer exists", ref.Kind, ref)
	}
	if uid != "" && string(obj.GetUID()) != uid {
		return fmt.Errorf("%s %s was replaced by another of the same name", ref.Kind, ref)
	}
	return nil
}
