package facts

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Label is a node's label. The versions of its kubelet and runtime, and its machine's IDs, are put in this form too.
type Label struct{ Key, Value string }

func (l Label) String() string { return l.Key + "=" + l.Value }

// labelsAndVersions yields a node's labels, and the versions of its software as if they were labels.
func labelsAndVersions(n *watch.Node) iter.Seq[Label] {
	return func(yield func(Label) bool) {
		versions := []Label{{"kubelet version", n.Kubelet}, {"runtime", n.Runtime}, {"kernel", n.Kernel}, {"OS", n.OS}}
		for _, l := range versions {
			if !yield(l) {
				return
			}
		}
		for key, value := range n.Labels {
			if !yield(Label{key, value}) {
				return
			}
		}
	}
}

// countByLabel returns how many of the nodes have each label or version.
func countByLabel(nodes []*watch.Node) map[Label]int {
	counts := map[Label]int{}
	for _, n := range nodes {
		for l := range labelsAndVersions(n) {
			counts[l]++
		}
	}
	return counts
}

// LabelCounts holds how many nodes have each label.
type LabelCounts struct {
	Nodes map[Label]int
	// nearest remembers the answers of NearestLabel.
	nearest map[Label]Label
}

// CountLabels counts the labels of all nodes. PerLayout keeps the result from one view to the next while the labels
// stay the same.
func CountLabels(v *View) *LabelCounts {
	return PerLayout(v, func(v *View) *LabelCounts {
		var nodes []*watch.Node
		for n := range v.Registered() {
			nodes = append(nodes, n.Node)
		}
		return &LabelCounts{Nodes: countByLabel(nodes), nearest: map[Label]Label{}}
	})
}

// LabelsInCommon names up to two labels that all these nodes have and hardly any other has. It may be empty.
func LabelsInCommon(v *View, names []string) string {
	total := v.NodeCount()
	if len(names) < 2 || len(names) == total {
		return ""
	}
	var nodes []*watch.Node
	for _, name := range names {
		if n := v.RegisteredNode(name); n != nil {
			nodes = append(nodes, n.Node)
		}
	}
	var common []Label
	for l, count := range countByLabel(nodes) {
		if count < len(names) {
			continue
		}
		// The label must not be on every node, and at most a tenth as many other nodes may have it.
		if inCluster := CountLabels(v).Nodes[l]; inCluster != total && inCluster <= count+count/10 {
			common = append(common, l)
		}
	}
	slices.SortFunc(common, func(a, b Label) int { return compareLabelKeys(a.Key, b.Key) })
	var texts []string
	for _, l := range First(common, 2) {
		texts = append(texts, l.String())
	}
	return strings.Join(texts, " and ")
}

// WantedLabels lists the labels that a DaemonSet's template asks for, by its selector and its affinity.
func WantedLabels(d *watch.DaemonSet) []Label {
	var labels []Label
	for _, key := range slices.Sorted(maps.Keys(d.Selector)) {
		labels = append(labels, Label{key, d.Selector[key]})
	}
	if d.Affinity == nil {
		return labels
	}
	for _, term := range d.Affinity.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			switch requirement.Operator {
			case corev1.NodeSelectorOpExists:
				labels = append(labels, Label{Key: requirement.Key})
			case corev1.NodeSelectorOpIn:
				for _, value := range requirement.Values {
					labels = append(labels, Label{requirement.Key, value})
				}
			}
		}
	}
	return labels
}

// compareLabelKeys puts labels that name a zone or a rack first, and a deprecated beta label after its stable twin.
func compareLabelKeys(a, b string) int {
	rank := func(key string) int {
		rank := 0
		if !words.ContainsAny(key, "zone", "rack") {
			rank++
		}
		if strings.Contains(key, "beta") {
			rank++
		}
		return rank
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b))
}
