package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// A labelIndex counts the nodes that have each label.
type labelIndex struct {
	layout uint64
	counts map[label]int
	near   map[label]label
}

type label struct{ key, value string }

func (l label) String() string { return l.key + "=" + l.value }

// dullness puts labels that name a place first, and their deprecated twins after them.
func (l label) dullness() (rank int) {
	if !containsAny(l.key, "zone", "rack") {
		rank++
	}
	if strings.Contains(l.key, "beta") {
		rank++
	}
	return rank
}

func (v *view) labels() *labelIndex {
	if v.index.counts == nil || v.index.layout != v.Layout {
		*v.index = labelIndex{layout: v.Layout, counts: map[label]int{}, near: map[label]label{}}
		for n := range v.Registered() {
			for _, l := range traits(n.Node) {
				v.index.counts[l]++
			}
		}
	}
	return v.index
}

// traits are a node's labels, and what else sets nodes apart.
func traits(n *watch.Node) []label {
	all := []label{{"kubelet version", n.Kubelet}, {"runtime", n.Runtime}}
	for k, value := range n.Labels {
		all = append(all, label{k, value})
	}
	return all
}

// shared names what these nodes have that hardly any other has, or is empty.
func (v *view) shared(nodes []string) string {
	counts := map[label]int{}
	for _, name := range nodes {
		if n := v.Node(name); n != nil && n.Node != nil {
			for _, l := range traits(n.Node) {
				counts[l]++
			}
		}
	}
	_, total := v.ReadyNodes()
	if len(nodes) < 2 || len(nodes) == total {
		return ""
	}
	maps.DeleteFunc(counts, func(l label, count int) bool {
		everywhere := v.labels().counts[l]
		return count < len(nodes) || everywhere == total || everywhere > count+count/10
	})
	var names []string
	for _, l := range slices.SortedFunc(maps.Keys(counts), func(a, b label) int { return cmp.Or(a.dullness()-b.dullness(), cmp.Compare(a.key, b.key)) }) {
		names = append(names, l.String())
	}
	return strings.Join(names[:min(2, len(names))], " and ")
}

// wanted lists the labels that a template asks for.
func wanted(d *watch.DaemonSet) (labels []label) {
	for _, k := range slices.Sorted(maps.Keys(d.Selector)) {
		labels = append(labels, label{k, d.Selector[k]})
	}
	for _, term := range cmp.Or(d.Affinity, &corev1.NodeSelector{}).NodeSelectorTerms {
		for _, r := range term.MatchExpressions {
			if r.Operator == corev1.NodeSelectorOpExists {
				labels = append(labels, label{key: r.Key})
			}
			for _, value := range r.Values {
				if r.Operator == corev1.NodeSelectorOpIn {
					labels = append(labels, label{r.Key, value})
				}
			}
		}
	}
	return labels
}
