package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A Loss is the pods that one workload has on silent nodes.
type Loss struct {
	Workload watch.Ref
	// Pods are the workload's pods on the silent nodes. Replicas counts its other pods.
	Pods []*watch.Pod
	Replicas
}

// Losses groups the pods of silent nodes by workload, the worst loss first. It leaves out a workload whose lost pods
// all have ready replacements.
func (c Census) Losses(pods []*watch.Pod) (losses []Loss) {
	indexOf := map[watch.Ref]int{}
	for _, p := range pods {
		owner := OfPod(p)
		if _, seen := indexOf[owner]; !seen {
			indexOf[owner] = len(losses)
			losses = append(losses, Loss{Workload: owner, Replicas: c[owner]})
		}
		losses[indexOf[owner]].Pods = append(losses[indexOf[owner]].Pods, p)
	}
	losses = slices.DeleteFunc(losses, func(l Loss) bool { return l.missing() == 0 })
	slices.SortFunc(losses, worstLossFirst)
	return losses
}

// LossesOn returns the losses on the named nodes. It ignores a node that is not silent.
func LossesOn(s *watch.Snapshot, nodes ...string) []Loss {
	var pods []*watch.Pod
	for _, name := range nodes {
		if n := s.Node(name); n != nil && n.Readiness() == watch.Unknown {
			pods = append(pods, DrainablePods(n)...)
		}
	}
	return CountReplicas(s, pods).Losses(pods)
}

func worstLossFirst(a, b Loss) int {
	return cmp.Or(
		words.CompareBool(b.Down(), a.Down()),
		words.CompareBool(b.Stateful(), a.Stateful()),
		words.CompareBool(IsLongRunning(b.Pods[0]), IsLongRunning(a.Pods[0])),
		cmp.Compare(a.Ready, b.Ready),
		strings.Compare(a.Workload.Namespace, b.Workload.Namespace),
		strings.Compare(a.Workload.Name, b.Workload.Name),
	)
}

// Down reports whether the workload should have ready pods, and has none left.
func (l Loss) Down() bool { return l.Ready == 0 && IsLongRunning(l.Pods[0]) }

// Stateful reports whether a replacement cannot start until a lost pod is known to have stopped.
func (l Loss) Stateful() bool { return slices.ContainsFunc(l.Pods, Stateful) }

// Stateful reports whether the pod has a name or a volume that only one pod may hold.
func Stateful(p *watch.Pod) bool {
	if p.OwnerKind == StatefulSet {
		return true
	}
	return p.Details != nil && (len(p.Details.Claims) > 0 || p.Details.MountsNetworkStorage)
}

// missing counts the lost pods that have no ready replacement.
func (l Loss) missing() int {
	var evicted int
	for _, p := range l.Pods {
		// A pod counts as replaced once it is being deleted, unless it is a StatefulSet's.
		if replaced(p) {
			evicted++
		}
	}
	// A pod that was not evicted has no replacement yet. Each unready pod of the workload may replace an evicted one.
	return len(l.Pods) - evicted + min(evicted, l.Unready)
}

// Availability describes the workload's state without its pods on any silent node, as in "2 of 3 ready".
func (l Loss) Availability() string {
	switch {
	case l.Workload.Kind == watch.KindPod:
		return "no controller will replace it"
	case !IsLongRunning(l.Pods[0]):
		return words.Count(len(l.Pods), "pod") + " interrupted"
	case l.Down():
		return "no ready pod left"
	}
	// The total adds the pods on silent nodes that have no replacement, and those whose replacement is not ready.
	return fmt.Sprintf("%d of %d ready", l.Ready, l.Ready+l.stranded+min(l.replaced, l.Unready))
}

// Describe returns the text of Availability, followed by what becomes of the lost pods if nobody acts.
func (l Loss) Describe(s *watch.Snapshot) string {
	first := l.Pods[0]
	parts := []string{l.Availability()}
	at, due := eviction(s, first)
	switch {
	case first.OwnerKind == StatefulSet:
		parts = append(parts, first.Name+" is not replaced by itself")
	case first.Deleting && l.Newest != nil:
		parts = append(parts, "evicted; "+WhyUnready(s, l.Newest))
	case tolerated(first) < 0:
		parts = append(parts, "it tolerates an unreachable node for ever")
	case due:
		parts = append(parts, countdown(s, at))
	}
	var claims []string
	for _, p := range l.Pods {
		claims = append(claims, p.Detail().Claims...)
	}
	if len(claims) > 0 {
		parts = append(parts, words.Plural(len(claims), "holds the volume ", "holds the volumes ")+words.List(claims, 2))
	}
	return strings.Join(parts, "; ")
}

// tolerated returns how long the pod tolerates an unreachable node. A negative duration means for ever.
func tolerated(p *watch.Pod) time.Duration {
	if seconds := p.Detail().UnreachableTolerationSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return source.UsualToleration * time.Second
}

// eviction returns when the controller manager will delete a pod of a silent node. If no such deletion is scheduled,
// due is false.
func eviction(s *watch.Snapshot, p *watch.Pod) (at time.Time, due bool) {
	n := s.Node(p.Node)
	if p.Deleting || tolerated(p) < 0 {
		return at, false
	}
	for _, t := range n.Node.Taints {
		if t.Key == corev1.TaintNodeUnreachable && t.Effect == corev1.TaintEffectNoExecute && t.TimeAdded != nil {
			return t.TimeAdded.Add(tolerated(p)), true
		}
	}
	// Before 1.13 there is no taint, and a timeout of the same length by default.
	evictsByTimeout := s.Server.Minor > 0 && s.Server.Minor < 13 // Minor is 0 if the version is not known.
	return n.Since().Add(source.UsualToleration * time.Second), evictsByTimeout
}

// countdown says how long it is until an eviction at the given time.
func countdown(s *watch.Snapshot, at time.Time) string {
	left := at.Sub(s.AsOf()).Round(time.Second)
	switch {
	case left > 10*time.Minute:
		return "eviction in " + words.Duration(left)
	case left > 0:
		return "eviction in " + left.String()
	}
	return "eviction is due"
}

// SummarizeLosses describes one or more losses in a line that names the worst, with the countdown to the first
// eviction.
func SummarizeLosses(s *watch.Snapshot, losses []Loss) string {
	var down []string
	var next time.Time
	for _, l := range losses {
		if l.Down() {
			down = append(down, KindAndName(l.Workload))
		}
		if at, due := eviction(s, l.Pods[0]); due && !l.Stateful() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	text := "no ready pod is left of " + words.List(down, 2)
	rest := len(losses) - len(down)
	if len(down) == 0 {
		text = fmt.Sprintf("%s: %s", KindAndName(losses[0].Workload), losses[0].Availability())
		rest--
	}
	if rest > 0 {
		text += fmt.Sprintf("; %s lost pods", words.Count(rest, "other workload"))
	}
	if !next.IsZero() {
		text += "; " + countdown(s, next)
	}
	return text
}
