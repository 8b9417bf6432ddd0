package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"kubevitals/watch"
)

// This file repeats the DaemonSet controller's choice of nodes: the template must select a node, and tolerate its
// taints.

// A Selection says which nodes a DaemonSet's template accepts. Unlike a [Table], it needs no pods.
type Selection struct {
	*watch.DaemonSetRecord
	tolerations []corev1.Toleration
	affinity    nodeaffinity.RequiredNodeAffinity
	// byName is set if the affinity asks for a node's name.
	byName bool
}

// NewSelection prepares the DaemonSet's selection.
func NewSelection(d *watch.DaemonSetRecord) Selection {
	required := &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.Affinity}
	var noSelector map[string]string
	asksForName := func(term corev1.NodeSelectorTerm) bool { return len(term.MatchFields) > 0 }
	return Selection{
		DaemonSetRecord: d, tolerations: tolerations(d.DaemonSet),
		affinity: nodeaffinity.NewRequiredNodeAffinity(noSelector, &corev1.Affinity{NodeAffinity: required}),
		byName:   d.Affinity != nil && slices.ContainsFunc(d.Affinity.NodeSelectorTerms, asksForName),
	}
}

// marksNodeDown reports whether a taint with this key is put on a node because the node is not Ready.
func marksNodeDown(key string) bool {
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable
}

// selects reports whether the template's nodeName, node selector and node affinity all accept the node.
func (s *Selection) selects(n *watch.Node) bool {
	pinnedElsewhere := s.NodeName != "" && s.NodeName != n.Name
	if pinnedElsewhere || !matches(s.Selector, n.Labels) {
		return false
	}
	if s.Affinity == nil {
		return true
	}
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: n.Labels}}
	if s.byName { // Only matchFields need the name, and with a name Match builds a map for each call.
		node.Name = n.Name
	}
	ok, _ := s.affinity.Match(&node) // a malformed term matches nothing
	return ok
}

// untolerated finds a taint that bars the pod, or a new pod if pod is nil. It prefers a taint that does not just mark
// the node as down. NoSchedule does not affect a pod that is already bound.
func (s *Selection) untolerated(n *watch.Node, pod *watch.Pod) (found corev1.Taint, barred bool) {
	unbound := pod == nil || !pod.Bound
	for _, taint := range n.Taints {
		barsScheduling := unbound && taint.Effect == corev1.TaintEffectNoSchedule
		bars := barsScheduling || taint.Effect == corev1.TaintEffectNoExecute
		if bars && !s.toleratesTaint(&taint) {
			found = taint
			barred = true
			if !marksNodeDown(taint.Key) {
				break
			}
		}
	}
	return found, barred
}

func (s *Selection) toleratesTaint(taint *corev1.Taint) bool {
	const enableComparisonOperators = true // Lt and Gt
	return schedule.TolerationsTolerateTaint(klog.Logger{}, s.tolerations, taint, enableComparisonOperators)
}

// KeepsPod reports whether the controller would leave the pod on a node with n's labels and taints.
// Taints that only mark the node as down do not count.
func (s *Selection) KeepsPod(n *watch.Node, pod *watch.Pod) bool {
	taint, barred := s.untolerated(n, pod)
	return s.selects(n) && (!barred || marksNodeDown(taint.Key))
}

// Untolerated lists the node's taints that keep a new pod away.
func (s *Selection) Untolerated(n *watch.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || s.toleratesTaint(&taint)
	})
}

// tolerations returns the template's tolerations, and those that the controller gives every daemon pod.
func tolerations(d *watch.DaemonSet) []corev1.Toleration {
	all := slices.Clone(d.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if d.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}

// matches reports whether the labels have every key and value of the selector.
func matches(selector, labels map[string]string) bool {
	for k, v := range selector {
		if have, ok := labels[k]; !ok || have != v {
			return false
		}
	}
	return true
}

// Exclusion says why the controller wants no pod on the node. The state is empty if it wants one. pod is the one that
// is there and may stay, or nil.
func (t *Table) Exclusion(n *watch.Node, pod *watch.Pod) (State, string) {
	if !t.selects(n) {
		return NotSelected, t.whyNotSelected(n)
	}
	if taint, barred := t.untolerated(n, pod); barred && !marksNodeDown(taint.Key) {
		return Tainted, "it does not tolerate the taint " + taint.ToString()
	}
	return "", ""
}
