package finding

import (
	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// An Offer is a fix that would apply to one object, with the facts that it was worked out from.
// An offer with an empty ID does not apply.
type Offer struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Command string `json:"command"`
	Cost    string `json:"cost"`

	// Subject is the object that the offer is for, and UID is that object's.
	Subject watch.Ref `json:"-"`
	UID     string    `json:"-"`
	// Patch, if set, is a JSON merge patch for each of Targets.
	Patch   map[string]any `json:"-"`
	Targets []watch.Ref    `json:"-"`
	// Assumes, if set, is a merge patch that must change nothing in the subject, since Patch was built on its values.
	Assumes map[string]any `json:"-"`
	// Harms is set if the fix is forecast to strand pods or lose data. Such an offer comes after the others.
	Harms bool `json:"-"`

	// Nodes are those on which the DaemonSet is in trouble.
	Nodes []string `json:"-"`
	// Pods are those that the fix has picked to remove.
	Pods []*watch.Pod `json:"-"`
	// Taint is the taint that the fix removes.
	Taint *corev1.Taint `json:"-"`
	// AddedTaints and RemovedTaints are the edits that the operator has typed.
	AddedTaints, RemovedTaints []corev1.Taint `json:"-"`
	// Revision is the number of the revision that a rollback goes to.
	Revision int64 `json:"-"`
	// ScalesUp lets a drain add a replica, for its own length, where a budget would otherwise never allow it.
	ScalesUp bool `json:"-"`
	// Template is the pod template that a canary tries, if the DaemonSet does not have it yet.
	Template map[string]any `json:"-"`
	// Cautions are reasons why a key press is not enough to confirm the fix.
	Cautions []string `json:"-"`

	// Cause is the finding that called for the offer. Its ID is empty if only the operator did.
	Cause OfferCause `json:"-"`
	// NewPodsFail is set if pods of a DaemonSet's current revision were failing. A crash loop has quiet moments, in
	// which its finding may lapse, so such an offer stands for as long as those pods fail.
	NewPodsFail bool `json:"-"`
	// Placement is set if the offer was worked out from where a DaemonSet runs.
	Placement *OfferPlacement `json:"-"`
}

// An OfferCause is what an offer remembers of its finding, to tell later whether the finding still holds.
type OfferCause struct {
	ID, Summary string
	Key         Key
}

// An OfferPlacement is what an offer remembers of a DaemonSet's placement.
type OfferPlacement struct {
	// Added is the selector that admission added, and Exposed lists the nodes that lacked it and still ran a pod.
	Added   placement.Addition
	Exposed []string
	// Narrows is set if the fix makes the DaemonSet itself select Added, and so leave every node that lacks it.
	Narrows bool
}

// SetCause makes the offer hold only while the finding does.
func (o *Offer) SetCause(f *Finding) {
	o.Cause = OfferCause{ID: f.ID, Summary: f.Summary, Key: f.Key}
}
