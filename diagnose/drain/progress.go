package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Progress is how far the drain of one node has come. It is read from the cluster, so it is the same for anyone's.
type Progress struct {
	Node string
	// By is the manager that cordoned it, if that is on record.
	By string
	// Gone counts the pods that we saw leave, and Left lists the others, those that are held first.
	Gone int
	Left []Pod
	// Starting has a clause for each workload whose pods have left, and are not ready elsewhere yet.
	Starting []string
}

// A Pod is one that has yet to leave. State completes a sentence that begins with it.
type Pod struct {
	*watch.Pod
	State string
	// Holder names what keeps it there, if anything does.
	Holder string
}

// lately is how long a finished drain stays in view.
const lately = 5 * time.Minute

// Observe lists the nodes that are being drained, or just were. Those named are listed whatever their state.
func Observe(s *watch.Snapshot, named ...string) (all []Progress) {
	var budgets workload.Budgets
	var departed []*watch.Pod
	for n := range s.Registered() {
		ours := slices.Contains(named, n.Name)
		stirs := n.Node.Unschedulable || n.Node.Deleting || n.Unready+len(n.Departed) > 0
		// A silent node's pods are evicted with no drain.
		if !ours && (!stirs || n.Readiness() == watch.Unknown || !n.Node.Closed()) {
			continue
		}
		if budgets == nil {
			budgets = workload.BudgetsOf(s)
		}
		if p, underWay := progress(s, budgets, n); ours || underWay {
			all, departed = append(all, p), append(departed, n.Departed...)
		}
	}
	census := workload.Count(s, departed)
	for i := range all {
		all[i].Starting = starting(s, census, s.Node(all[i].Node))
	}
	return all
}

// progress also tells a drain from a mere cordon: a drain evicts at once every pod that no budget covers.
func progress(s *watch.Snapshot, budgets workload.Budgets, n *watch.NodeRecord) (p Progress, underWay bool) {
	p = Progress{Node: n.Name, By: n.Node.Cordoner, Gone: len(n.Departed)}
	var moving, free bool
	for _, pod := range workload.On(n) {
		left := Pod{Pod: pod, State: "has not been evicted yet"}
		switch verdict := budgets.Judge(pod); {
		case pod.Deleting:
			left.State, left.Holder = ending(s, n, pod)
			moving = true
		case pod.AsksToStay(s.Now) != "":
			left.State = asksToStay(pod.AsksToStay(s.Now))
			left.Holder = "a pod's annotation"
		case verdict.Holds():
			left.State, left.Holder, moving = verdict.Why, "budget "+verdict.Budget.Object.Name, true
		case verdict.Answer == workload.Uncovered:
			free = true
		}
		p.Left = append(p.Left, left)
	}
	slices.SortFunc(p.Left, func(a, b Pod) int {
		return cmp.Or(words.Bit(b.Holder != "")-words.Bit(a.Holder != ""),
			words.Bit(b.Deleting)-words.Bit(a.Deleting),
			strings.Compare(a.Ref().String(), b.Ref().String()))
	})
	// Autoscalers and operators take their pods in several rounds.
	announced := n.Node.Deleting || n.Node.RemovalTaint() != nil
	return p, (moving || p.Gone > 0 && s.Now.Sub(n.Vacated) < lately) && (announced || !free)
}

// overdue is how long past its deadline a pod may still be stopping.
const overdue = time.Minute

func ending(s *watch.Snapshot, n *watch.NodeRecord, p *watch.Pod) (state, holder string) {
	detail := p.Detail()
	switch left := detail.DeleteBy.Sub(s.Now); {
	case n.Readiness() == watch.Unknown:
		return "is Terminating, and waits for its silent kubelet", "its silent kubelet"
	case n.Node.RuntimeFails():
		return "is Terminating, and waits for the node's runtime", "its runtime"
	case left >= time.Second:
		return "is Terminating, for up to " + words.Duration(left) + " more", ""
	case len(detail.Finalizers) > 0:
		return "is held by the finalizer " + words.List(detail.Finalizers, 2), "a finalizer"
	case left < -overdue:
		return "should have ended " + words.Duration(-left) + " ago", "a pod that does not end"
	}
	return "is Terminating", ""
}

func starting(s *watch.Snapshot, census workload.Census, n *watch.NodeRecord) (clauses []string) {
	told := map[watch.Ref]bool{}
	for _, p := range n.Departed {
		owner := workload.Of(p)
		// A pod that was made later stands in for one of another node.
		next := census[owner].Newest
		if next != nil && next.Created.After(p.Created) && next.Created.Sub(n.Vacated) < 2*time.Second &&
			workload.Serves(p) && !told[owner] {
			told[owner], clauses = true, append(clauses, next.Namespace+"/"+workload.WhyUnready(s, next))
		}
	}
	return clauses
}

// Done reports whether the node is empty, and its pods are ready elsewhere.
func (p Progress) Done() bool { return len(p.Left)+len(p.Starting) == 0 }

// Moving reports whether any pod was seen to go. Otherwise only a cordon and budgets suggest a drain.
func (p Progress) Moving() bool {
	return p.Gone > 0 || slices.ContainsFunc(p.Left, func(pod Pod) bool { return pod.Deleting })
}

// Count is the pods that have left, out of all.
func (p Progress) Count() string {
	return fmt.Sprintf("%d of %s gone", p.Gone, words.Count(p.Gone+len(p.Left), "pod"))
}

// Waits says in a few words what it waits for most, or is empty.
func (p Progress) Waits() string {
	switch {
	case len(p.Left) > 0 && p.Left[0].Holder != "":
		return "held by " + p.Left[0].Holder
	case len(p.Starting) > 0:
		return "waits for new pods"
	case len(p.Left) > 0 && p.Left[0].Deleting:
		return "pods are stopping"
	}
	return ""
}
