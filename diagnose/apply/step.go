package apply

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
)

// A verb is the kind of request that a step sends.
type verb string

const (
	patch  verb = "patch"
	remove verb = "delete"
	evict  verb = "evict"
	create verb = "create"
)

// A step is one write. Its JSON form is part of the undo log's format.
type step struct {
	Verb    verb           `json:"verb"`
	Object  watch.Ref      `json:"object"`
	UID     string         `json:"uid,omitzero"`
	Changes []fixes.Change `json:"changes,omitzero"`
	// Saved is the whole object, other than a pod, that is deleted or created.
	Saved map[string]any `json:"saved,omitzero"`
	// Node is the node that a drain evicts the pod from.
	Node string `json:"node,omitzero"`
	// Force deletes a pod without waiting for its kubelet. Final marks a patch that is not to be undone.
	Force bool `json:"force,omitzero"`
	Final bool `json:"final,omitzero"`

	state state
	// edited is the object that a patch was planned on, with its changes made.
	edited map[string]any
	// receipt is what the server said of a cordon that is done.
	receipt receipt
	// eviction is the version of the API that an eviction uses.
	eviction schema.GroupVersion
	checks   []check
	// delay is why the last attempt failed, and tried is when that attempt was made.
	delay error
	tried time.Time
	// waitFor is set on the step that lifts a temporary cordon. The step waits until it returns true, or until a deadline.
	waitFor func(*facts.View) bool
	// late is set on a cordon that waits for its node's turn in a drain.
	late bool
	// pause is a wait before the write, for a cache to see the step before.
	pause time.Duration
}

// A check refuses a write if its object, as read just before, has changed in a way that matters.
type check func(ctx context.Context, a api, current *unstructured.Unstructured) error

// withChanges returns a copy of obj in which the changes are made.
func withChanges(obj map[string]any, changes []fixes.Change) map[string]any {
	edited := runtime.DeepCopyJSON(obj)
	for _, c := range changes {
		switch {
		case c.IsTaint(): // Its path is spec, taints, and the taint's key and effect.
			_ = unstructured.SetNestedSlice(edited, c.EditTaints(fixes.Taints(edited)), c.Path[:2]...) // a Node has a spec
		case c.After == nil:
			unstructured.RemoveNestedField(edited, c.Path...)
		default:
			_ = unstructured.SetNestedField(edited, c.After, c.Path...) // the write itself reports a path that does not fit
		}
	}
	return edited
}

// inEffect reports whether the step's result is there, given the object as just read, which is nil if it does not
// exist.
func (s *step) inEffect(current *unstructured.Unstructured) bool {
	switch s.Verb {
	case create:
		return current != nil
	case patch:
		return current != nil && string(current.GetUID()) == s.UID && s.countChangesIn(current) == len(s.Changes)
	}
	// The step deletes or evicts. An object with another UID is a successor, so ours is gone.
	if current == nil || string(current.GetUID()) != s.UID {
		return true
	}
	// A forced deletion is in effect only once the object is gone.
	return current.GetDeletionTimestamp() != nil && !s.Force
}

// countChangesIn counts the step's changes whose new values the object has.
func (s *step) countChangesIn(obj *unstructured.Unstructured) int {
	var count int
	for _, c := range s.Changes {
		if manifest.Equal(fixes.Field(obj.Object, c.Path), c.After) {
			count++
		}
	}
	return count
}

// whyIrreversible says why nothing can bring back what went with the Node that the step deletes, or is empty.
func (s *step) whyIrreversible() string {
	if !s.deletesNode() {
		return ""
	}
	node := &unstructured.Unstructured{Object: s.Saved}
	if manager := watch.MachineManager(node); manager != "" {
		return manager + " may have destroyed the machine"
	}
	if distribution := watch.EtcdRemover(node); distribution != "" {
		return distribution + " has removed its etcd member, so the server must join again"
	}
	return ""
}

func (s *step) deletesNode() bool {
	return s.Verb == remove && s.Object.Kind == watch.KindNode && s.Saved != nil
}

// replacesTemplate reports whether the step is a rollback, or the undo of one.
func (s *step) replacesTemplate() bool { return len(s.Changes) > 0 && s.Changes[0].IsTemplate() }

// reversible reports whether an undo can take back such a step.
func (s *step) reversible() bool {
	if s.Object.Kind == watch.KindPod || s.Verb == create {
		return false
	}
	return !s.Final && s.whyIrreversible() == ""
}

// finished reports whether the step is done, or turned out not to be needed.
func (s *step) finished() bool { return s.state == stateDone || s.state == stateNeedless }

// written reports whether the step is done, or may be.
func (s *step) written() bool { return s.state == stateDone || s.state == stateSent }

func (s *step) String() string { return fmt.Sprintf("%s %s %s", s.Verb, s.Object.Kind, s.Object) }
