package workload

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// This file asks of a pod what the eviction API asks: do its disruption budgets let it go?

// A Budget is a PodDisruptionBudget.
type Budget struct {
	Object watch.Ref
	source.Budget
	selector labels.Selector
}

// Covers reports whether the pod is under it.
func (b Budget) Covers(p *watch.Pod) bool {
	return p.Namespace == b.Object.Namespace && b.selector.Matches(p.LabelSet())
}

// An Budgets holds budgets by namespace.
type Budgets map[string][]Budget

// BudgetsOf indexes those that we watch.
func BudgetsOf(s *watch.Snapshot) Budgets {
	all := Budgets{}
	beta := s.Server.Minor > 0 && s.Server.Minor < 21
	for _, b := range source.Budgets.Items(s) {
		selector, err := metav1.LabelSelectorAsSelector(b.Value.Selector)
		if err != nil || beta && selector.Empty() { // in the beta, an empty selector matched no pod
			continue
		}
		all[b.Object.Namespace] = append(all[b.Object.Namespace], Budget{b.Object, b.Value, selector})
	}
	return all
}

// An BudgetAnswer is what an eviction would meet.
type BudgetAnswer int

// The first two let the pod go.
const (
	Uncovered BudgetAnswer = iota
	Allows
	// Waits is for a budget whose other pods are not all healthy.
	Waits
	// Operator is for one that allows nothing until its operator changes it.
	Operator
	Never
	// Twice is for a pod under two budgets, which the server refuses to evict.
	Twice
)

// A BudgetVerdict is the answer for one pod.
type BudgetVerdict struct {
	Answer BudgetAnswer
	Budget Budget
	// Why completes a sentence that begins with a pod that is held.
	Why string
}

// Holds reports whether the pod cannot be evicted now.
func (v BudgetVerdict) Holds() bool { return v.Answer > Allows }

// Judge gives the verdict on evicting the pod now.
func (x Budgets) Judge(p *watch.Pod) BudgetVerdict {
	if len(x[p.Namespace]) == 0 || p.Phase != corev1.PodRunning {
		return BudgetVerdict{}
	}
	var covering []Budget
	podLabels := p.LabelSet()
	for _, b := range x[p.Namespace] {
		if b.selector.Matches(podLabels) {
			covering = append(covering, b)
		}
	}
	if len(covering) == 0 {
		return BudgetVerdict{}
	}
	b := covering[0]
	name, operator := b.Object.Name, b.Owner
	if !slices.Contains([]string{"ReplicaSet", "StatefulSet", "Job", "ReplicationController"}, p.OwnerKind) {
		operator = cmp.Or(operator, p.OwnerKind)
	}
	held := func(answer BudgetAnswer, format string, args ...any) BudgetVerdict {
		return BudgetVerdict{answer, b, "is under " + fmt.Sprintf(format, args...)}
	}
	switch pods := words.Count(int(b.Expected), "pod"); {
	case len(covering) > 1:
		return held(Twice, "two disruption budgets, %s and %s, so it can never be evicted", name, covering[1].Object.Name)
	case b.Allowed > 0, !p.Ready && (b.EvictsUnready || b.Healthy >= b.Needed && b.Needed > 0):
		return BudgetVerdict{Answer: Allows, Budget: b}
	case b.Needed >= b.Expected && operator != "":
		return held(Operator, "the disruption budget %s, which needs %d of %s until its %s changes that", name, b.Needed,
			pods, operator)
	case b.Needed >= b.Expected:
		return held(Never, "the disruption budget %s, which can never allow it: it needs %d of %s", name, b.Needed, pods)
	}
	return held(Waits, "the disruption budget %s, which needs %s and has %d of %d", name,
		words.Count(int(b.Needed), "healthy pod"), b.Healthy, b.Expected)
}
