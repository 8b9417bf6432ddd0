package finding

import (
	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// Grounds are the facts that an offer rests on.
type Grounds struct {
	// Cause is the ID of the finding that called for it, or empty if only the operator did.
	Cause, Summary string
	Key            Key
	// Placement is set if it was worked out from where a DaemonSet runs.
	Placement *PlacementGrounds
	// Revision is the number of the one that a rollback goes to.
	Revision int64
	// Pods are those that it has picked to remove, and Taint the one to lift.
	Pods  []*watch.Pod
	Taint *corev1.Taint
	// Harms is set if it is forecast to strand pods or lose data. Such an offer comes after the others.
	Harms bool
	// Failing is set if pods of a DaemonSet's current revision were. A crash loop has quiet moments, in which
	// its finding may lapse, so such an offer stands for as long as those pods fail.
	Failing bool
}

// PlacementGrounds are the selector that admission added, and the nodes that lacked it.
type PlacementGrounds struct {
	Added   placement.Addition
	Exposed []string
}

// An Offer is a remedy that would apply.
type Offer struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Command string `json:"command"`
	Cost    string `json:"cost"`

	// Subject is the node, DaemonSet or pod that it is for, and UID that object's.
	Subject watch.Ref `json:"-"`
	UID     string    `json:"-"`
	// Patch, if set, is a JSON merge patch for each of Targets.
	Patch   map[string]any `json:"-"`
	Targets []watch.Ref    `json:"-"`
	// Assumes, if set, is a merge patch that must change nothing, since Patch was built on those values.
	Assumes map[string]any `json:"-"`
	// Nodes are those on which the DaemonSet is in trouble.
	Nodes []string `json:"-"`

	Grounds Grounds `json:"-"`
}

// RestOn makes the offer hold only while the finding does.
func RestOn(o *Offer, f *Finding) {
	o.Grounds.Cause = f.ID
	o.Grounds.Key = f.Key
	o.Grounds.Summary = f.Summary
}
