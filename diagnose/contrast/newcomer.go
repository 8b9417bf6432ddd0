package contrast

import (
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// differencesByNewcomer holds the answers of OfNewcomer for as long as the nodes' labels stay.
type differencesByNewcomer map[string][]finding.Difference

// OfNewcomer lists how a node that has just joined differs from the nodes that its pool had before. It has no answer
// for a node that no label puts in a pool.
func OfNewcomer(v *facts.View, n *watch.NodeRecord) []finding.Difference {
	if n.Node.Pool() == "" || n.FromTableRow() {
		return nil
	}
	cache := facts.PerLayout(v, func(*facts.View) differencesByNewcomer { return differencesByNewcomer{} })
	differences, known := cache[n.Name]
	if known {
		return differences
	}
	// Nodes that joined together say nothing of each other.
	const together = 2 * time.Minute
	elders := facts.Filter(facts.Once(v, findHealthy)[poolOf(n.Node)], func(other *watch.NodeRecord) bool {
		wasHereFirst := other.Node.Created.Before(v.Began) && n.Node.Created.After(v.Began)
		return wasHereFirst || n.Node.Created.Sub(other.Node.Created) > together
	})
	const fewestElders = 2
	if len(elders) >= fewestElders {
		differences = normOf(elders).differences(n)
	}
	cache[n.Name] = differences
	return differences
}
