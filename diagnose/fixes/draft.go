package fixes

import (
	"fmt"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// A Cluster is what a plan is made from, and verified against.
type Cluster struct {
	*watch.Snapshot
	// Table returns a DaemonSet's placement, or nil.
	Table func(watch.Ref) *placement.Table
}

// A Result reports whether what a plan promised has come, and the figures so far.
type Result func(Cluster) (kept bool, figures string)

// An Operation is a write that is more than a merge patch. Package remedy words and verifies each itself.
type Operation int

// The operations, on the offer's subject.
const (
	RemoveNode Operation = iota + 1
	RestoreMetadata
	EvictPods
	TaintOutOfService
	RemovePod
	RestoreTemplate
	TryPriority
	LiftTaint
	DeleteFromSilentNode
)

// A Draft is one offer's part of a plan.
type Draft struct {
	Cluster
	Offer finding.Offer
	// Subjects names all that the plan is for, and Troubled says whether this one has a finding above info.
	Subjects []string
	Troubled bool

	// A remedy sets the rest.

	// Refusal, if set, says why there is no plan after all.
	Refusal           string
	Effects, Warnings []string
	// Guards are reasons why the name must be typed.
	Guards []string
	// Reversal says what an undo would restore, or that nothing can be.
	Reversal string
	// Final means that its patch is not to be undone.
	Final bool
	// Facts are read from the server again before the first write.
	Facts  []Fact
	Result Result

	Operation Operation
	// Revision is the one that RestoreTemplate takes the template from.
	Revision workload.Revision
	// Evict lists pods to evict, within their budgets.
	Evict []*watch.Pod
	// Displaces lists pods like those that the scheduler will remove because of the patch.
	Displaces []*watch.Pod
	// Delete lists pods to delete after the patch, unless they have become ready.
	Delete []*watch.Pod
	// Stranded lists the pods that DeleteFromSilentNode deletes: at once if Force is set, and else as any deletion does.
	Stranded []*watch.Pod
	Force    bool
	// Slack is how much longer than usual the result may show no progress.
	Slack time.Duration
	// Wake has the DaemonSet's controller look at it again.
	Wake bool
}

// A Fact is a label or annotation that a plan rests on, and does not itself write.
type Fact struct {
	Object watch.Ref
	Path   []string
	Value  any // nil if it is absent
}

func (d *Draft) effect(format string, args ...any) {
	d.Effects = append(d.Effects, fmt.Sprintf(format, args...))
}

func (d *Draft) guard(format string, args ...any) {
	d.Guards = append(d.Guards, fmt.Sprintf(format, args...))
}

// restOn notes one key of an object's labels or annotations, as we saw them.
func (d *Draft) restOn(object watch.Ref, field, key string, seen map[string]string) {
	f := Fact{Object: object, Path: []string{"metadata", field, key}}
	if value, ok := seen[key]; ok {
		f.Value = value
	}
	d.Facts = append(d.Facts, f)
}

func operation(o Operation) func(*Draft) { return func(d *Draft) { d.Operation = o } }
