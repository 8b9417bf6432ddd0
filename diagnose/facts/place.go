package facts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file answers "what do these failed nodes have in common?" for nodes that went silent together. placesOf finds
// the labels that set the sick (failed) nodes apart from the well ones, and the caller narrows those with whollyAmong.

// A Place is the nodes that have one of some values of one label, such as zone=a, or rack=r1 or rack=r2. The versions
// of the kubelet and of the runtime count as labels here; labelsAndVersions lists them all.
type Place struct {
	Key string
	// Values are sorted.
	Values []string
	// Nodes counts the sick nodes in the place. nodesByValue[i] counts those of them that have Values[i].
	Nodes        int
	nodesByValue []int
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

// add appends a value, with the number of sick nodes that have it. Values must be added in sorted order.
func (p *Place) add(value string, nodes int) {
	p.Values = append(p.Values, value)
	p.Nodes += nodes
	p.nodesByValue = append(p.nodesByValue, nodes)
}

// Has reports whether the node, which may be nil, is in the place.
func (p Place) Has(n *watch.Node) bool {
	_, has := p.valueIndex(n)
	return has
}

// valueIndex returns the index in Values of the node's value for the label, and false if it is not there.
func (p Place) valueIndex(n *watch.Node) (int, bool) {
	if n == nil {
		return 0, false
	}
	for l := range labelsAndVersions(n) {
		if l.Key == p.Key {
			return slices.BinarySearch(p.Values, l.Value)
		}
	}
	return 0, false
}

// whollyAmong narrows the place to the values whose sick nodes are all among the given nodes, and are enough by the
// caller's test. The caller passes the nodes that no other place has explained yet, so that none is in two places.
func (p Place) whollyAmong(nodes []*watch.Node, enough func(nodes int) bool) Place {
	found := make([]int, len(p.Values))
	for _, n := range nodes {
		if i, has := p.valueIndex(n); has {
			found[i]++
		}
	}
	narrowed := Place{Key: p.Key}
	for i, count := range p.nodesByValue {
		if found[i] == count && enough(count) {
			narrowed.add(p.Values[i], count)
		}
	}
	return narrowed
}

// sickPerWellNode is how many sick nodes must have a label for each well node that has it too.
const sickPerWellNode = 10

// labelsOfSickNodes counts the sick nodes with each label. It drops the labels that cannot mark a place: those of a
// single sick node, and those that the cluster's totals show to be on too many well nodes. That rules out most labels
// without a look at each well node.
func labelsOfSickNodes(v *View, sick []*watch.Node, wellCount int) map[Label]int {
	onSick := countByLabel(sick)
	neitherSickNorWell := v.NodeCount() - len(sick) - wellCount
	maps.DeleteFunc(onSick, func(l Label, count int) bool {
		leastOnWell := CountLabels(v).Nodes[l] - count - neitherSickNorWell
		return count < 2 || leastOnWell > count/sickPerWellNode
	})
	return onSick
}

// placesOf lists, for each label, the values that several sick nodes have and hardly any
// well one has. The place with the most sick nodes comes first, and then the one with fewest values.
// If all nodes of racks r1 and r2 are sick, and those of r3 are well, it gives "rack=r1 or rack=r2".
func placesOf(v *View, sick, well []*watch.Node) []Place {
	onSick := labelsOfSickNodes(v, sick, len(well))
	if len(onSick) == 0 {
		return nil
	}

	onWell := map[Label]int{}
	for _, n := range well {
		for l := range labelsAndVersions(n) {
			if onSick[l] > 0 {
				onWell[l]++
			}
		}
	}
	byKey := map[string]Place{}
	for _, l := range slices.SortedFunc(maps.Keys(onSick), func(a, b Label) int { return cmp.Compare(a.Value, b.Value) }) {
		rareOnWell := onWell[l] <= onSick[l]/sickPerWellNode
		someWellLackIt := onWell[l] < len(well)
		if rareOnWell && someWellLackIt {
			place := byKey[l.Key]
			place.Key = l.Key
			place.add(l.Value, onSick[l])
			byKey[l.Key] = place
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Place) int {
		return cmp.Or(b.Nodes-a.Nodes, len(a.Values)-len(b.Values), compareLabelKeys(a.Key, b.Key))
	})
}
