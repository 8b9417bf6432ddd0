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

// A Loss is one workload's part of the silent nodes.
type Loss struct {
	Workload watch.Ref
	// Pods are those on them, and Replicas counts the others.
	Pods []*watch.Pod
	Replicas
}

// Losses groups the pods of silent nodes, the worst first. A workload that has made up for its own is left out.
func (c Census) Losses(pods []*watch.Pod) (losses []Loss) {
	at := map[watch.Ref]int{}
	for _, p := range pods {
		owner := Of(p)
		if _, seen := at[owner]; !seen {
			at[owner], losses = len(losses), append(losses, Loss{Workload: owner, Replicas: c[owner]})
		}
		losses[at[owner]].Pods = append(losses[at[owner]].Pods, p)
	}
	losses = slices.DeleteFunc(losses, func(l Loss) bool { return l.missing() == 0 })
	slices.SortFunc(losses, func(a, b Loss) int {
		return cmp.Or(b.weight()-a.weight(), a.Ready-b.Ready, strings.Compare(a.Workload.Namespace, b.Workload.Namespace),
			strings.Compare(a.Workload.Name, b.Workload.Name))
	})
	return losses
}

// LossesOn is Losses for those of the nodes that are silent.
func LossesOn(s *watch.Snapshot, nodes ...string) []Loss {
	var pods []*watch.Pod
	for _, name := range nodes {
		if n := s.Node(name); n != nil && n.Readiness() == watch.Unknown {
			pods = append(pods, On(n)...)
		}
	}
	return Count(s, pods).Losses(pods)
}

func (l Loss) weight() int {
	return 4*words.Bit(l.Down()) + 2*words.Bit(l.Stateful()) + words.Bit(Serves(l.Pods[0]))
}

// Down reports whether it has no ready pod left.
func (l Loss) Down() bool { return l.Ready == 0 && Serves(l.Pods[0]) }

// Stateful reports whether its pods cannot start elsewhere until those here are known to have stopped.
func (l Loss) Stateful() bool { return slices.ContainsFunc(l.Pods, Stateful) }

// Stateful reports whether the pod has a name or a volume that only one pod may hold.
func Stateful(p *watch.Pod) bool {
	return p.OwnerKind == StatefulSet || p.Rare != nil && (len(p.Rare.Claims) > 0 || p.Rare.Disk)
}

// missing counts the pods here that have no ready successor.
func (l Loss) missing() int {
	var evicted int
	for _, p := range l.Pods {
		evicted += words.Bit(replaced(p))
	}
	return len(l.Pods) - evicted + min(evicted, l.Unready)
}

// Standing says how the workload is without all the silent nodes.
func (l Loss) Standing() string {
	switch {
	case l.Workload.Kind == watch.KindPod:
		return "no controller will replace it"
	case !Serves(l.Pods[0]):
		return words.Count(len(l.Pods), "pod") + " interrupted"
	case l.Down():
		return "no ready pod left"
	}
	return fmt.Sprintf("%d of %d ready", l.Ready, l.Ready+l.stranded+min(l.replaced, l.Unready))
}

// Account adds to Standing what becomes of its pods if nobody acts.
func (l Loss) Account(s *watch.Snapshot) string {
	first, parts := l.Pods[0], []string{l.Standing()}
	switch at, due := eviction(s, first); {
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
		parts = append(parts, words.Agree(len(claims), "holds the volume ", "holds the volumes ")+words.List(claims, 2))
	}
	return strings.Join(parts, "; ")
}

func tolerated(p *watch.Pod) time.Duration {
	return time.Duration(*cmp.Or(p.Detail().Tolerates, new(int64(source.UsualToleration)))) * time.Second
}

// eviction is when the controller manager deletes a pod of a silent node, if that is in sight.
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
	return n.Since().Add(source.UsualToleration * time.Second), s.Server.Minor > 0 && s.Server.Minor < 13
}

func countdown(s *watch.Snapshot, at time.Time) string {
	switch left := at.Sub(s.AsOf()).Round(time.Second); {
	case left > 10*time.Minute:
		return "eviction in " + words.Duration(left)
	case left > 0:
		return "eviction in " + left.String()
	}
	return "eviction is due"
}

// Summary is the losses in one line, with the countdown to the first eviction.
func Summary(s *watch.Snapshot, losses []Loss) string {
	var down []string
	var next time.Time
	for _, l := range losses {
		if l.Down() {
			down = append(down, Name(l.Workload))
		}
		if at, due := eviction(s, l.Pods[0]); due && !l.Stateful() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	text := "no ready pod is left of " + words.List(down, 2)
	switch rest := len(losses) - len(down); {
	case len(down) == 0:
		text = fmt.Sprintf("%s lost pods, and none is down", words.Count(rest, "workload"))
	case rest > 0:
		text += fmt.Sprintf("; %s lost pods", words.Count(rest, "other workload"))
	}
	if !next.IsZero() {
		text += "; " + countdown(s, next)
	}
	return text
}
