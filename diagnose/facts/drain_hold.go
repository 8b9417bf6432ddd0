package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A DrainHold is what keeps one pod on a node that is being drained.
type DrainHold struct {
	Pod  *watch.Pod
	Kind HoldKind
	// Why completes a sentence that begins with the pod.
	Why string
	// Advice is what to do about the hold, and Command goes with it.
	Advice, Command string
	// Since is when the hold began, if that is known.
	Since time.Time
	// AwaitedPodCreated is set if a budget waits for another pod to be ready. It is when that pod was made.
	AwaitedPodCreated time.Time
	// BudgetRanOut is since when the pod's budget has allowed no eviction, if that is known.
	BudgetRanOut time.Time
}

// A HoldKind is what holds of one sort have in common.
type HoldKind struct {
	Fault finding.Fault
	// Text describes such holds on many nodes.
	Text string
	// Patience is how long the wait may be normal.
	Patience time.Duration
}

// These say how long a drain may wait.
const (
	// HopelessHoldPatience is for a hold that waiting will not end.
	HopelessHoldPatience = 2 * time.Minute
	// DrainPatience is for a budget that waits for pods to start elsewhere, and for whatever we cannot name.
	DrainPatience = 10 * time.Minute
	// DoNotDisruptPatience is for a pod that has asked to finish its work.
	DoNotDisruptPatience = time.Hour
)

var (
	heldByAnnotation  = HoldKind{"do-not-disrupt", "pods ask not to be disrupted", DoNotDisruptPatience}
	heldByTermination = HoldKind{"pod-does-not-end", "pods do not end", HopelessHoldPatience}
	heldByTwoBudgets  = HoldKind{"two-budgets", "pods are under two budgets", HopelessHoldPatience}
	heldByOperator    = HoldKind{"operator-budget", "operators hold their pods", DrainPatience}
	heldForEver       = HoldKind{"budget-never-allows", "budgets can never allow it", HopelessHoldPatience}
	heldUntilHealthy  = HoldKind{"budget-waits", "budgets wait for healthy pods", DrainPatience}
)

// DrainHolds lists all the holds on the node, those with the shortest patience first, and counts the pods that a drain
// still has to remove.
func DrainHolds(v *View, n *watch.NodeRecord) (holds []*DrainHold, podsLeft int) {
	for _, p := range n.Pods {
		if !p.Drainable() || (p.Ended() && !p.Deleting) {
			continue
		}
		podsLeft++
		if hold := holdOn(v, n, p); hold != nil {
			hold.Pod = p
			holds = append(holds, hold)
		}
	}
	slices.SortFunc(holds, func(a, b *DrainHold) int {
		return cmp.Or(cmp.Compare(a.Kind.Patience, b.Kind.Patience), strings.Compare(a.Pod.Name, b.Pod.Name))
	})
	return holds, podsLeft
}

// holdOn returns what keeps the pod on its node, or nil.
func holdOn(v *View, n *watch.NodeRecord, p *watch.Pod) *DrainHold {
	if p.Deleting {
		return terminationHold(v, n, p)
	}
	// The annotation is addressed to Karpenter, which drains a node once its Node is being deleted.
	if annotation := p.DoNotDisruptAnnotation(v.Now); annotation != "" && n.Node.Deleting {
		return &DrainHold{
			Kind:    heldByAnnotation,
			Why:     "has the annotation " + annotation,
			Advice:  "If it may be stopped, remove the annotation",
			Command: v.Server.Command("annotate", "pod", p.Name, "-n", p.Namespace, annotation+"-"),
		}
	}
	return budgetHold(v, p)
}

// terminationHold is for a pod that is being deleted. It returns nil until the pod is well past its deadline.
func terminationHold(v *View, n *watch.NodeRecord, p *watch.Pod) *DrainHold {
	detail := p.Detail()
	if v.Age(detail.DeleteBy) < HopelessHoldPatience {
		return nil
	}
	hold := &DrainHold{
		Kind:    heldByTermination,
		Since:   detail.DeleteBy,
		Advice:  "See why it does not end",
		Command: v.Server.Command("describe", "pod", p.Name, "-n", p.Namespace),
	}
	failure, _ := PodFailureOf(v, p)
	switch {
	case failure.Said != "": // the message of the part that fails
		hold.Why = "cannot be stopped: " + words.Gist(failure.Said)
	case len(detail.Finalizers) > 0:
		hold.Why = "is held by the finalizer " + words.List(detail.Finalizers, 2)
		hold.Advice = "Look at that finalizer's controller"
	case n.Readiness() == watch.Unknown:
		hold.Why = "waits for its silent kubelet to confirm that it has stopped"
	default:
		hold.Why = "should have ended " + v.Ago(detail.DeleteBy) + " ago, and its kubelet has not stopped it"
	}
	return hold
}

// Budgets returns the disruption budgets that we watch.
func Budgets(v *View) workload.Budgets {
	return Once(v, func(v *View) workload.Budgets { return workload.BudgetsOf(v.Snapshot) })
}

// budgetHold returns the hold of a disruption budget that would refuse the pod's eviction, or nil.
func budgetHold(v *View, p *watch.Pod) *DrainHold {
	verdict := Budgets(v).Judge(p)
	if !verdict.BlocksEviction() { // The budgets allow the eviction.
		return nil
	}
	hold := &DrainHold{
		Why:          verdict.Why,
		Command:      v.Server.Command("get", "poddisruptionbudgets", "-n", p.Namespace),
		BudgetRanOut: verdict.Budget.ExhaustedSince,
	}
	switch verdict.Answer {
	case workload.UnderTwoBudgets:
		hold.Kind = heldByTwoBudgets
		hold.Advice = "Make only one of them select it"
	case workload.BudgetAwaitsOperator:
		hold.Kind = heldByOperator
		hold.Advice = "See why that operator does not let it go"
	case workload.BudgetNeverAllows:
		hold.Kind = heldForEver
		hold.Advice = "Add a replica, or loosen the budget. For a Deployment, the preview of a drain offers the first"
	default:
		hold.Kind = heldUntilHealthy
		hold.Advice = "Make its other pods ready"
		if pending := unschedulablePodUnder(v, verdict.Budget); pending != nil {
			hold.Why += "; " + workload.WhyUnready(v.Snapshot, pending)
		}
		hold.AwaitedPodCreated = Once(v, findNewestStarting)[p.Workload()]
		if hold.BudgetRanOut.IsZero() {
			hold.BudgetRanOut = lastFailureUnder(v, verdict.Budget)
		}
	}
	return hold
}

type creationByWorkload map[watch.Ref]time.Time

// findNewestStarting gives the creation of each workload's newest pod that has a node and is not ready yet.
func findNewestStarting(v *View) creationByWorkload {
	newest := creationByWorkload{}
	for n := range v.Registered() {
		for _, p := range n.Pods {
			if !p.Ready && !p.Ended() && p.Created.After(newest[p.Workload()]) {
				newest[p.Workload()] = p.Created
			}
		}
	}
	return newest
}

type unreadyByNamespace map[string][]*watch.Pod

func findUnreadyPods(v *View) unreadyByNamespace {
	unready := unreadyByNamespace{}
	for p := range v.Pods() {
		if !p.Ready && !p.Ended() {
			unready[p.Namespace] = append(unready[p.Namespace], p)
		}
	}
	return unready
}

// lastFailureUnder is when a pod under the budget last became unready. It serves where budgets keep no time.
func lastFailureUnder(v *View, b workload.Budget) time.Time {
	var last time.Time
	for _, p := range Once(v, findUnreadyPods)[b.Object.Namespace] {
		if since := cmp.Or(p.ReadyChanged, p.Created); since.After(last) && b.Covers(p) {
			last = since
		}
	}
	return last
}

// unschedulablePodUnder returns a pod under the budget that has nowhere to go, or nil.
func unschedulablePodUnder(v *View, b workload.Budget) *watch.Pod {
	for _, p := range v.Unplaced() {
		if p.Detail().Message != "" && b.Covers(p) {
			return p
		}
	}
	return nil
}
