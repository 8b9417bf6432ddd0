package facts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Place is the nodes that have one of some values of a label: a zone, two racks, a kubelet version.
type Place struct {
	Key    string
	Values []string
	// Nodes counts the sick nodes in it.
	Nodes int

	counts []int // for each value
}

func (p Place) String() string {
	labels := make([]string, len(p.Values))
	for i, value := range p.Values {
		labels[i] = Label{p.Key, value}.String()
	}
	if len(labels) > 3 {
		return words.List(labels, 3)
	}
	return strings.Join(labels, " or ")
}

// Has reports whether the node, which may be nil, is in the place.
func (p Place) Has(n *watch.Node) bool {
	_, has := p.find(n)
	return has
}

// find returns the index of the node's value. The values are sorted.
func (p Place) find(n *watch.Node) (int, bool) {
	if n != nil {
		for _, l := range traitsOf(n) {
			if l.Key == p.Key {
				return slices.BinarySearch(p.Values, l.Value)
			}
		}
	}
	return 0, false
}

// Whole narrows the place to the values whose sick nodes are all among these, and are enough.
func (p Place) Whole(among []*watch.Node, enough func(nodes int) bool) Place {
	found := make([]int, len(p.Values))
	for _, n := range among {
		if i, has := p.find(n); has {
			found[i]++
		}
	}
	whole := Place{Key: p.Key}
	for i, count := range p.counts {
		if found[i] == count && enough(count) {
			whole = Place{p.Key, append(whole.Values, p.Values[i]), whole.Nodes + count, append(whole.counts, count)}
		}
	}
	return whole
}

// Places lists, for each label, the values that several sick nodes have and hardly any
// well one has. The place with the most sick nodes comes first, and then the simplest.
func Places(v *View, sick, well []*watch.Node) []Place {
	counts := map[Label]int{}
	for _, n := range sick {
		for _, l := range traitsOf(n) {
			counts[l]++
		}
	}
	// The index rules out most labels without a look at each well node.
	_, all := v.ReadyNodes()
	neither := all - len(sick) - len(well)
	maps.DeleteFunc(counts, func(l Label, count int) bool {
		return count < 2 || CountLabels(v).Nodes[l]-count-neither > count/10
	})
	elsewhere := map[Label]int{}
	if len(counts) == 0 {
		return nil
	}
	for _, n := range well {
		for _, l := range traitsOf(n) {
			if counts[l] > 0 {
				elsewhere[l]++
			}
		}
	}
	byKey := map[string]Place{}
	for _, l := range slices.SortedFunc(maps.Keys(counts), func(a, b Label) int { return cmp.Compare(a.Value, b.Value) }) {
		if count := counts[l]; elsewhere[l] <= count/10 && elsewhere[l] < len(well) {
			p := byKey[l.Key]
			byKey[l.Key] = Place{l.Key, append(p.Values, l.Value), p.Nodes + count, append(p.counts, count)}
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Place) int {
		return cmp.Or(b.Nodes-a.Nodes, len(a.Values)-len(b.Values), displayRank(a.Key)-displayRank(b.Key),
			cmp.Compare(a.Key, b.Key))
	})
}
