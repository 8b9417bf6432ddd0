package facts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file compares nodes by their labels and versions.

// LabelCounts holds how many nodes have each label.
type LabelCounts struct {
	Nodes map[Label]int
	near  map[Label]Label
}

// A Label is a node's label, or another trait in that form.
type Label struct{ Key, Value string }

func (l Label) String() string { return l.Key + "=" + l.Value }

// traitsOf lists a node's labels, and what else sets nodes apart.
func traitsOf(n *watch.Node) []Label {
	all := []Label{{"kubelet version", n.Kubelet}, {"runtime", n.Runtime}}
	for k, value := range n.Labels {
		all = append(all, Label{k, value})
	}
	return all
}

// LabelsInCommon names what these nodes have that hardly any other has, or is empty.
func LabelsInCommon(v *View, nodes []string) string {
	counts := map[Label]int{}
	for _, name := range nodes {
		if n := v.Node(name); n != nil && n.Node != nil {
			for _, l := range traitsOf(n.Node) {
				counts[l]++
			}
		}
	}
	_, total := v.ReadyNodes()
	if len(nodes) < 2 || len(nodes) == total {
		return ""
	}
	maps.DeleteFunc(counts, func(l Label, count int) bool {
		everywhere := CountLabels(v).Nodes[l]
		return count < len(nodes) || everywhere == total || everywhere > count+count/10
	})
	var names []string
	for _, l := range slices.SortedFunc(maps.Keys(counts), func(a, b Label) int {
		return cmp.Or(displayRank(a.Key)-displayRank(b.Key), cmp.Compare(a.Key, b.Key))
	}) {
		names = append(names, l.String())
	}
	return strings.Join(names[:min(2, len(names))], " and ")
}

// WantedLabels lists the labels that a template asks for.
func WantedLabels(d *watch.DaemonSet) (labels []Label) {
	for _, k := range slices.Sorted(maps.Keys(d.Selector)) {
		labels = append(labels, Label{k, d.Selector[k]})
	}
	for _, term := range cmp.Or(d.Affinity, &corev1.NodeSelector{}).NodeSelectorTerms {
		for _, r := range term.MatchExpressions {
			if r.Operator == corev1.NodeSelectorOpExists {
				labels = append(labels, Label{Key: r.Key})
			}
			for _, value := range r.Values {
				if r.Operator == corev1.NodeSelectorOpIn {
					labels = append(labels, Label{r.Key, value})
				}
			}
		}
	}
	return labels
}

// CountLabels counts the labels of all nodes.
func CountLabels(v *View) *LabelCounts {
	return PerLayout(v, func(v *View) *LabelCounts {
		counts := &LabelCounts{Nodes: map[Label]int{}, near: map[Label]Label{}}
		for n := range v.Registered() {
			for _, l := range traitsOf(n.Node) {
				counts.Nodes[l]++
			}
		}
		return counts
	})
}

// displayRank puts labels that name a place first, and their deprecated twins after them.
func displayRank(key string) (rank int) {
	if !words.ContainsAny(key, "zone", "rack") {
		rank++
	}
	if strings.Contains(key, "beta") {
		rank++
	}
	return rank
}
