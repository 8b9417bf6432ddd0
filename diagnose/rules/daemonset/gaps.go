package daemonset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file finds the nodes that a DaemonSet leaves out, and probably should not.

// A gap is a node that a DaemonSet leaves out, because of a label or a taint.
type gap struct {
	node *watch.NodeRecord
	// label is the one that it lacks. If that is empty, taint keeps the pod away.
	label facts.Label
	taint corev1.Taint
	// peers counts the nodes like it that the DaemonSet covers.
	peers int
}

// findLostNodes lists the nodes whose pod we saw go after a change of their labels or taints.
func findLostNodes(v *facts.View, t *placement.Table) []gap {
	var gaps []gap
	for _, name := range slices.Sorted(maps.Keys(t.ByNode)) {
		churn := t.ByNode[name]
		n := v.RegisteredNode(name)
		if n == nil || churn.Last == nil || v.Age(churn.LastAt) > facts.Recent || t.Row(name).Pod != nil {
			continue
		}
		g, found := gapOn(t, n, facts.WantedLabels(t.DaemonSet))
		if changed, _ := g.lastChange(); found && v.Age(changed) < facts.Recent && changed.After(t.Written) {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// A kinship is the same for nodes that are meant to be alike.
type kinship struct {
	pool, machine, system, architecture, roles string
}

func kinshipOf(n *watch.Node) kinship {
	var roles []string
	for key := range n.Labels {
		if strings.HasPrefix(key, "node-role.kubernetes.io/") {
			roles = append(roles, key)
		}
	}
	slices.Sort(roles)
	return kinship{
		pool: n.Pool(), machine: n.Labels[corev1.LabelInstanceTypeStable], system: n.Labels[corev1.LabelOSStable],
		architecture: n.Labels[corev1.LabelArchStable], roles: strings.Join(roles, " "),
	}
}

type nodesByKinship map[kinship][]*watch.NodeRecord

func groupByKinship(v *facts.View) nodesByKinship {
	groups := nodesByKinship{}
	for n := range v.Registered() {
		if !n.FromTableRow() {
			groups[kinshipOf(n.Node)] = append(groups[kinshipOf(n.Node)], n)
		}
	}
	return groups
}

// findOddOnesOut lists the nodes that are left out, though most nodes like them are covered.
func findOddOnesOut(v *facts.View, t *placement.Table) []gap {
	const fewestPeers = 2
	pods := t.PodsByNode()
	var gaps []gap
	for _, kin := range facts.Once(v, groupByKinship) {
		var covered, leftOut []*watch.NodeRecord
		for _, n := range kin {
			if t.KeepsPod(n.Node, pods[n.Name]) {
				covered = append(covered, n)
			} else {
				leftOut = append(leftOut, n)
			}
			if 2*len(leftOut) >= len(kin) { // The covered nodes can no longer be the most.
				break
			}
		}
		if len(covered) < fewestPeers || len(covered) <= len(leftOut) {
			continue
		}
		theirs := facts.Filter(facts.WantedLabels(t.DaemonSet), func(l facts.Label) bool {
			value, has := covered[0].Node.Labels[l.Key]
			return has && (value == l.Value || l.Value == "")
		})
		for _, n := range leftOut {
			if g, found := gapOn(t, n, theirs); found && pods[n.Name] == nil {
				g.peers = len(covered)
				if g.label.Key != "" {
					g.label.Value = covered[0].Node.Labels[g.label.Key]
				}
				gaps = append(gaps, g)
			}
		}
	}
	slices.SortFunc(gaps, func(a, b gap) int { return strings.Compare(a.node.Name, b.node.Name) })
	return gaps
}

// gapOn finds the one of those labels, or the taint, that keeps the DaemonSet off the node. It finds none where that is
// plainly meant: on a node that is leaving or starting, for a label that says what a machine is, or for one that has
// another value, which is how a node opts out.
func gapOn(t *placement.Table, n *watch.NodeRecord, labels []facts.Label) (g gap, found bool) {
	g.node = n
	if n.Node.Deleting || n.Node.CordonedOrRemoving() || n.Readiness() != watch.Ready {
		return g, false
	}
	state, _ := t.Exclusion(n.Node, nil /* pod */)
	if state == placement.Tainted {
		g.taint = t.Untolerated(n.Node)[0]
		return g, !facts.IsStartupTaint(g.taint) && !strings.Contains(g.taint.Key, "kubernetes.io/")
	}
	for _, l := range labels {
		if value, has := n.Node.Labels[l.Key]; has && !facts.IsTypo(value, l.Value) {
			continue
		}
		relabelled := *n.Node
		relabelled.Labels = maps.Clone(n.Node.Labels)
		if state == "" || relabelled.Labels == nil || describesMachine(l.Key) {
			continue
		}
		relabelled.Labels[l.Key] = l.Value
		if after, _ := t.Exclusion(&relabelled, nil /* pod */); after == "" {
			g.label = l
			return g, true
		}
	}
	return g, false
}

func describesMachine(key string) bool {
	return words.ContainsAny(key, "kubernetes.io/", "karpenter.", "eks.amazonaws.com/", "cloud.google.com/",
		"kubernetes.azure.com/") && !strings.HasPrefix(key, "node-role.")
}

// lastChange says when we saw the label go or the taint come, and who did it, as far as is known.
func (g gap) lastChange() (at time.Time, by string) {
	if g.label.Key == "" {
		return g.node.TaintedAt(g.taint), g.node.Node.Tainter
	}
	for _, c := range slices.Backward(g.node.LabelChanges) {
		if c.Key == g.label.Key {
			return c.At, c.Writer
		}
	}
	return time.Time{}, ""
}

// cause says what keeps the DaemonSet off the node.
func (g gap) cause() string {
	if g.label.Key == "" {
		return "the taint " + g.taint.ToString()
	}
	if value, has := g.node.Node.Labels[g.label.Key]; has {
		return fmt.Sprintf("the label %s is %q, not %q", g.label.Key, value, g.label.Value)
	}
	return "the label " + g.label.String() + " is missing"
}
