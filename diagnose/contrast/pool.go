package contrast

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxCompared bounds the healthy nodes of a pool that a sick one is compared with.
const maxCompared = 30

// A poolKey is the same for nodes that should be alike.
type poolKey struct {
	pool, system, architecture string
	controlPlane               bool
}

func poolOf(n *watch.Node) poolKey {
	return poolKey{
		pool: n.Pool(), system: n.Labels[corev1.LabelOSStable], architecture: n.Labels[corev1.LabelArchStable],
		controlPlane: watch.IsControlPlane(n.Labels),
	}
}

type healthyByPool map[poolKey][]*watch.NodeRecord

// findHealthy lists each pool's healthy nodes, up to one more than maxCompared: Siblings and OfNode take out the node
// that they are asked about.
func findHealthy(v *facts.View) healthyByPool {
	healthy := healthyByPool{}
	for n := range v.Registered() {
		key := poolOf(n.Node)
		if len(healthy[key]) > maxCompared {
			continue
		}
		inService := !facts.IsDown(v, n) && n.WhyLeaving() == ""
		tooLittleKnown := n.FromTableRow() // We have only its row of kubectl get nodes.
		if !inService || tooLittleKnown {
			continue
		}
		if _, _, virtual := n.Node.Virtual(); !virtual && facts.PodsFailingOn(v, n.Name) == nil {
			healthy[key] = append(healthy[key], n)
		}
	}
	return healthy
}

// Siblings lists healthy nodes that should be like this one. Those of its own zone and instance type come first, and
// those that look odd last.
func Siblings(v *facts.View, n *watch.NodeRecord) []*watch.NodeRecord {
	siblings := facts.Filter(facts.Once(v, findHealthy)[poolOf(n.Node)], func(s *watch.NodeRecord) bool { return s != n })
	unlike := func(s *watch.NodeRecord, label string) bool { return s.Node.Labels[label] != n.Node.Labels[label] }
	slices.SortStableFunc(siblings, func(a, b *watch.NodeRecord) int {
		return cmp.Or(
			words.CompareBool(v.LooksOdd(a), v.LooksOdd(b)),
			words.CompareBool(unlike(a, corev1.LabelInstanceTypeStable), unlike(b, corev1.LabelInstanceTypeStable)),
			words.CompareBool(unlike(a, corev1.LabelTopologyZone), unlike(b, corev1.LabelTopologyZone)),
		)
	})
	return siblings
}

// A trait is one property of a Node, such as its kernel or one of its labels.
type trait struct {
	name  string
	layer Layer
}

// isLabel reports whether the trait is a label. Each node may have its own value of one, as of its hostname.
func (t trait) isLabel() bool { return strings.HasPrefix(t.name, "label ") }

// isAlike reports whether two values of the trait count as the same. Only an amount of memory may vary a little.
func (t trait) isAlike(a, b string) bool {
	if t.name == memoryTrait {
		return nearlyEqual(a, b)
	}
	return a == b
}

const memoryTrait = "its allocatable KiB"

func traitsOf(n *watch.Node) map[trait]string {
	traits := map[trait]string{
		{"its kernel", Machine}:            n.Kernel,
		{"its OS", Machine}:                n.OS,
		{"its runtime", Runtime}:           n.Runtime,
		{"its kubelet", Kubelet}:           n.Kubelet,
		{"its limit of pods", Kubelet}:     strconv.Itoa(n.MaxPods),
		{"its allocatable cores", Machine}: strconv.FormatFloat(float64(n.Allocatable.CPU)/1000, 'f', -1, 64),
		{memoryTrait, Machine}:             strconv.FormatInt(n.Allocatable.Memory>>10, 10),
	}
	for name, count := range n.Devices {
		if count > 0 && name != string(corev1.ResourceEphemeralStorage) {
			traits[trait{"its count of " + name, Machine}] = strconv.FormatInt(count, 10)
		}
	}
	for key, value := range n.Labels {
		traits[trait{"label " + key, Other}] = cmp.Or(value, "set")
	}
	for _, taint := range n.Taints {
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") { // These only repeat its state.
			traits[trait{"taint " + taint.Key, Other}] = string(taint.Effect)
		}
	}
	return traits
}

// A norm holds the traits on which all the compared nodes of a pool agree. A trait on which they differ has the
// value "", and one that none of them has is not in values.
type norm struct {
	nodes  int
	values map[trait]string
}

type normByPool map[poolKey]*norm

func normOf(nodes []*watch.NodeRecord) *norm {
	pool := &norm{nodes: len(nodes), values: map[trait]string{}}
	for i, n := range nodes {
		traits := traitsOf(n.Node)
		if i == 0 {
			pool.values = traits
		}
		for t := range traits {
			if !t.isAlike(pool.values[t], traits[t]) {
				pool.values[t] = ""
			}
		}
		for t := range pool.values {
			if traits[t] == "" {
				pool.values[t] = ""
			}
		}
	}
	return pool
}

// OfNode lists how a Node, and the settings of its kubelet, differ from all the healthy nodes of its pool.
func OfNode(v *facts.View, n *watch.NodeRecord) []finding.Difference {
	if !n.IsRegistered() || n.FromTableRow() {
		return nil
	}
	key := poolOf(n.Node)
	healthy := facts.Once(v, findHealthy)[key]
	norms := facts.Once(v, func(*facts.View) normByPool { return normByPool{} })
	pool := norms[key]
	switch {
	case slices.Contains(healthy, n): // A Ready node with a finding must not set its own norm.
		pool = normOf(facts.Filter(healthy, func(other *watch.NodeRecord) bool { return other != n }))
	case pool == nil:
		pool = normOf(healthy)
		norms[key] = pool
	}
	if pool.nodes == 0 {
		return nil
	}
	return append(pool.differences(n), ofKubelet(n, healthy)...)
}

// differences lists how the Node differs from the norm.
func (pool *norm) differences(n *watch.NodeRecord) []finding.Difference {
	own := traitsOf(n.Node)
	var differences []finding.Difference
	for t := range sets.KeySet(own).Union(sets.KeySet(pool.values)) {
		usual, inPool := pool.values[t]
		varies := inPool && usual == ""
		mayBeItsOwn := t.isLabel() && pool.nodes < 2 // One sibling cannot show which labels each node has of its own.
		// A Node gives 0 or Unknown for what its kubelet has not found out.
		isUnknown := t.layer != Other && inPool && (own[t] == "0" || strings.HasSuffix(own[t], "Unknown"))
		if varies || mayBeItsOwn || isUnknown || t.isAlike(own[t], usual) {
			continue
		}
		differences = append(differences, finding.Difference{
			Layer: string(t.layer),
			Text: fmt.Sprintf("%s is %s, and %s on %s of its pool",
				t.name, cmp.Or(own[t], "missing"), cmp.Or(usual, "missing"), words.Count(pool.nodes, "healthy node")),
		})
	}
	slices.SortFunc(differences, func(a, b finding.Difference) int { return strings.Compare(a.Text, b.Text) })
	return differences
}
