package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A DrainHold is what keeps one pod on its node.
type DrainHold struct {
	Pod *watch.Pod
	// Why completes a sentence that begins with the pod, and Kind is the same without any names.
	Why, Kind string
	// Patience is how long the wait may be normal.
	Patience time.Duration
	// Since is set if the hold tells its own start.
	// Moved is when the pod that it waits for was made.
	Since, Moved    time.Time
	Advice, Command string
	// RanOut is since when its budget has allowed no eviction, if that is known.
	RanOut time.Time
}

// How long a drain may wait for each kind of hold.
const (
	hopelessHoldPatience = 2 * time.Minute
	// DrainPatience is for a budget that waits for pods to start elsewhere, and for whatever we cannot name.
	DrainPatience = 10 * time.Minute
	// doNotDisruptPatience is for a pod that has asked to finish its work.
	doNotDisruptPatience = time.Hour
)

// DrainHolds lists those on the node, the least hopeful first, and counts the pods that a drain still has to remove.
func DrainHolds(v *View, n *watch.NodeRecord) (holds []DrainHold, left int) {
	for _, p := range n.Pods {
		if !p.Drainable() || p.Ended() && !p.Deleting {
			continue
		}
		left++
		if h := holdOn(v, n, p); h.Why != "" {
			h.Pod = p
			holds = append(holds, h)
		}
	}
	slices.SortFunc(holds, func(a, b DrainHold) int {
		return cmp.Or(cmp.Compare(a.Patience, b.Patience), strings.Compare(a.Pod.Name, b.Pod.Name))
	})
	return holds, left
}

func holdOn(v *View, n *watch.NodeRecord, p *watch.Pod) DrainHold {
	switch key := p.AsksToStay(v.Now); {
	case p.Deleting:
		return terminationHold(v, n, p)
	case key != "" && n.Node.Deleting:
		return DrainHold{
			Why: "has the annotation " + key, Kind: "pods ask not to be disrupted", Patience: doNotDisruptPatience,
			Advice:  "If it may be stopped, remove the annotation",
			Command: v.Server.Command("annotate", "pod", p.Name, "-n", p.Namespace, key+"-"),
		}
	}
	return budgetHold(v, p)
}

func terminationHold(v *View, n *watch.NodeRecord, p *watch.Pod) DrainHold {
	detail := p.Detail()
	if v.Age(detail.DeleteBy) < hopelessHoldPatience {
		return DrainHold{}
	}
	h := DrainHold{
		Kind: "pods do not end", Patience: hopelessHoldPatience, Since: detail.DeleteBy, Advice: "See why it does not end",
		Command: v.Server.Command("describe", "pod", p.Name, "-n", p.Namespace),
	}
	switch failure, _ := PodFailureOf(v, p); {
	case failure.Said != "":
		h.Why = "cannot be stopped: " + words.Gist(failure.Said)
	case len(detail.Finalizers) > 0:
		h.Why, h.Advice = "is held by the finalizer "+words.List(detail.Finalizers, 2), "Look at that finalizer's controller"
	case n.Readiness() == watch.Unknown:
		h.Why = "waits for its silent kubelet to confirm that it has stopped"
	default:
		h.Why = "should have ended " + v.Ago(detail.DeleteBy) + " ago, and its kubelet has not stopped it"
	}
	return h
}

// Budgets are those that we watch.
func Budgets(v *View) workload.Budgets {
	return Once(v, func(v *View) workload.Budgets { return workload.BudgetsOf(v.Snapshot) })
}

func budgetHold(v *View, p *watch.Pod) DrainHold {
	verdict := Budgets(v).Judge(p)
	if !verdict.Holds() {
		return DrainHold{}
	}
	h := DrainHold{
		Why: verdict.Why, Patience: hopelessHoldPatience, Command: v.Server.Command("get", "poddisruptionbudgets", "-n", p.Namespace),
	}
	h.RanOut = verdict.Budget.RanOut
	switch verdict.Answer {
	case workload.Twice:
		h.Kind, h.Advice = "pods are under two budgets", "Make only one of them select it"
	case workload.Operator:
		h.Kind, h.Advice, h.Patience = "operators hold their pods", "See why that operator does not let it go", DrainPatience
	case workload.Never:
		h.Kind, h.Advice = "budgets can never allow it", "Add a replica, or loosen the budget"
	default:
		h.Why += budgetWaitsFor(v, verdict.Budget)
		h.Kind, h.Advice, h.Patience = "budgets wait for healthy pods", "Make its other pods ready", DrainPatience
		h.Moved = Once(v, indexStarting)[p.Workload()]
		if h.RanOut.IsZero() {
			h.RanOut = lastFailure(v, verdict.Budget)
		}
	}
	return h
}

type newestByWorkload map[watch.Ref]time.Time

// indexStarting gives the creation of each workload's newest pod that has a node and is not ready yet.
func indexStarting(v *View) newestByWorkload {
	newest := newestByWorkload{}
	for n := range v.Registered() {
		for _, p := range n.Pods {
			if !p.Ready && p.Created.After(newest[p.Workload()]) {
				newest[p.Workload()] = p.Created
			}
		}
	}
	return newest
}

type unreadyByNamespace map[string][]*watch.Pod

// lastFailure is when a pod under the budget last became unready, for servers whose budgets keep no time.
func lastFailure(v *View, b workload.Budget) (last time.Time) {
	unready := Once(v, func(v *View) unreadyByNamespace {
		all := unreadyByNamespace{}
		for p := range v.Pods() {
			if !p.Ready && !p.Ended() {
				all[p.Namespace] = append(all[p.Namespace], p)
			}
		}
		return all
	})
	for _, p := range unready[b.Object.Namespace] {
		if since := cmp.Or(p.ReadySince, p.Created); since.After(last) && b.Covers(p) {
			last = since
		}
	}
	return last
}

// budgetWaitsFor tells of a pod under the budget that has nowhere to go.
func budgetWaitsFor(v *View, b workload.Budget) string {
	for _, p := range v.Unplaced() {
		if p.Detail().Message != "" && b.Covers(p) {
			return "; " + workload.WhyUnready(v.Snapshot, p)
		}
	}
	return ""
}
