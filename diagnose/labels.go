package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
	for _, l := range slices.SortedFunc(maps.Keys(counts), func(a, b label) int {
		place := func(l label) int {
			return b2i(!containsAny(l.key, "zone", "rack")) + b2i(strings.Contains(l.key, "beta"))
		}
		return cmp.Or(place(a)-place(b), cmp.Compare(a.key, b.key))
	}) {
		names = append(names, l.String())
	}
	return strings.Join(names[:min(2, len(names))], " and ")
}
