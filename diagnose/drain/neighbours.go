package drain

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

// neighbourFilters are the pod's own rules on how near to other pods it may be.
func (r *room) neighbourFilters(m mover) (filters []filter) {
	affinity := cmp.Or(m.whole.Spec.Affinity, &corev1.Affinity{})
	for _, term := range cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}).
		RequiredDuringSchedulingIgnoredDuringExecution {
		counts := r.count(term.TopologyKey, matching(m, term.LabelSelector, term.Namespaces), everyNode)
		filters = append(filters, func(n *watch.NodeRecord) string {
			domain, labelled := n.Node.Labels[term.TopologyKey]
			return words.Either(labelled && counts[domain] > 0, "ruled out by its pod anti-affinity", "")
		})
	}
	for _, spread := range m.whole.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			filters = append(filters, r.spreads(m, spread))
		}
	}
	return filters
}

func everyNode(*watch.NodeRecord) bool { return true }

// spreads counts a cordoned node as a place for the pod unless told not to, as the scheduler does.
// That is how a spread over hostnames strands the pod of a drained node.
func (r *room) spreads(m mover, spread corev1.TopologySpreadConstraint) filter {
	selector := cmp.Or(spread.LabelSelector, &metav1.LabelSelector{}).DeepCopy()
	for _, key := range spread.MatchLabelKeys {
		if value, ok := m.whole.Labels[key]; ok {
			selector = metav1.AddLabelToSelector(selector, key, value)
		}
	}
	is := func(policy *corev1.NodeInclusionPolicy, want corev1.NodeInclusionPolicy) bool {
		return policy != nil && *policy == want
	}
	unselected, tainted, matches := selected(m), tolerated(m), matching(m, selector, nil)
	counts := r.count(spread.TopologyKey, matches, func(n *watch.NodeRecord) bool {
		barred := r.closed.Has(n.Name) || tainted(n) != ""
		return (is(spread.NodeAffinityPolicy, corev1.NodeInclusionPolicyIgnore) || unselected(n) == "") &&
			(!is(spread.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor) || !barred)
	})
	fewest := 0
	if len(counts) >= int(*cmp.Or(spread.MinDomains, new(int32(1)))) {
		fewest = slices.Min(slices.Collect(maps.Values(counts)))
	}
	return func(n *watch.NodeRecord) string {
		domain, labelled := n.Node.Labels[spread.TopologyKey]
		skew := counts[domain] + words.Bit(matches(m.Pod)) - fewest
		return words.Either(!labelled || skew > int(spread.MaxSkew), "ruled out by its spread over "+spread.TopologyKey, "")
	}
}

// matching looks in the pod's own namespace unless others are named.
func matching(m mover, selector *metav1.LabelSelector, namespaces []string) func(*watch.Pod) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if len(namespaces) == 0 {
		namespaces = []string{m.Namespace}
	}
	known := map[watch.Verbatim]bool{} // replicas share their labels
	return func(p *watch.Pod) bool {
		if err != nil || !slices.Contains(namespaces, p.Namespace) {
			return false
		}
		if _, seen := known[p.Labels]; !seen {
			known[p.Labels] = parsed.Matches(p.LabelSet())
		}
		return known[p.Labels]
	}
}

// count gives the matching pods for each value of the label.
func (r *room) count(key string, matches func(*watch.Pod) bool, counts func(*watch.NodeRecord) bool) map[string]int {
	byDomain := map[string]int{}
	for n := range r.Registered() {
		domain, labelled := n.Node.Labels[key]
		if !labelled || !counts(n) {
			continue
		}
		sum := 0
		for _, p := range r.podsOn(n) {
			sum += words.Bit(!p.Deleting && !p.Ended() && matches(p))
		}
		byDomain[domain] += sum
	}
	return byDomain
}
