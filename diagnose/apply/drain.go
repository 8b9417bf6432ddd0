package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// addDrains plans the evictions of all the nodes at once, since the room for one node's pods depends on the others.
// The evictions come after the cordons, or pods would move to the next node and be evicted again.
func (p *planner) addDrains(ctx context.Context) error {
	if err := needAllPods(p.d); err != nil {
		return err
	}
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	cordons := slices.Clone(p.steps)
	scaleBacks := p.addSpares(ctx)
	p.orderDrains(cordons)
	var all []*watch.Pod
	for _, name := range p.DrainedNodes {
		node := p.draining[slices.Index(p.subjects, name)]
		planned := sets.New[string]()
		for _, pod := range p.drainRemoval().PodsOn(p.d.Snapshot, name) {
			all = append(all, pod)
			planned = planned.Insert(pod.UID)
			p.allowGrace(pod)
			p.steps = append(p.steps, &step{
				Verb: evict, Object: pod.Ref(), UID: pod.UID, Node: name, eviction: version,
				checks: []check{stillCordoned(node)},
			})
		}
		p.results = append(p.results, p.unlessSkipped(name, nodeEmptied(name, planned)))
	}
	p.steps = append(p.steps, scaleBacks...)
	bare := facts.Filter(all, func(pod *watch.Pod) bool {
		return pod.OwnerKind == "" && !pod.Deleting && !pod.Ended()
	})
	p.effect("%s will be evicted%s; daemon pods stay", words.Count(len(all), "pod"), fixes.BarePodsClause(len(bare)))
	p.Reversal = "no: evicted pods do not move back"
	if len(cordons) > 0 {
		p.Reversal = "uncordons " + words.Count(len(cordons), "node") + ". Evicted pods do not move back"
	}
	p.Commands = []string{drainCommand(p.server, p.DrainedNodes, all)}
	p.addScaleCommands(scaleBacks)
	return nil
}

// drainRemoval is the removal of all the nodes' pods. The nodes all stay cordoned, so none takes another's pods.
func (p *planner) drainRemoval() drain.Removal {
	const together = true
	removal := drain.RemovalOfNodes(p.subjects, together)
	removal.Spared = sets.KeySet(p.outlook.spared)
	return removal
}

// orderDrains puts first the nodes that can finish. One that cannot is cordoned only when its turn comes, unless it
// must be closed to the pods that leave the others.
func (p *planner) orderDrains(cordons []*step) {
	p.DrainedNodes = slices.Clone(p.subjects)
	if len(p.subjects) == 1 {
		return
	}
	removal := p.drainRemoval()
	removal.Quick = true
	rank := map[string]int{}
	forecast := drain.Predict(p.d.Snapshot, removal)
	for _, n := range forecast.Nodes {
		rank[n.Name] = slices.Index([]drain.Outcome{drain.Finishes, drain.Waits, drain.Blocked}, n.Outcome)
	}
	slices.SortStableFunc(p.DrainedNodes, func(a, b string) int { return rank[a] - rank[b] })
	var late []string
	for _, cordon := range cordons {
		name := cordon.Object.Name
		cordon.late = slices.Contains(forecast.Blocked(), name) && name != p.DrainedNodes[0] && !p.mayTakeMovedPods(name)
		if cordon.late {
			late = append(late, name)
		}
	}
	if len(late) > 0 {
		p.effect("%s %s last, and %s cordoned only then", words.List(late, 3),
			words.Plural(len(late), "comes", "come"), words.Plural(len(late), "is", "are"))
	}
}

// mayTakeMovedPods reports whether a pod of a node that is drained before this one could land on it.
func (p *planner) mayTakeMovedPods(name string) bool {
	n := p.d.Node(name)
	if !n.IsRegistered() {
		return false
	}
	mayLand := func(pod *watch.Pod) bool {
		needs := pod.SchedulingConstraints()
		isBarred := slices.ContainsFunc(n.Node.Taints, func(t corev1.Taint) bool {
			return t.Effect != corev1.TaintEffectPreferNoSchedule && needs.Shuns(t)
		})
		return drain.HasSuccessor(pod) && needs.Selects(n.Node) && !isBarred
	}
	removal := p.drainRemoval()
	earlier := p.DrainedNodes[:slices.Index(p.DrainedNodes, name)]
	return slices.ContainsFunc(earlier, func(node string) bool {
		return slices.ContainsFunc(removal.PodsOn(p.d.Snapshot, node), mayLand)
	})
}

// drainCommand cordons all the nodes first, stops at a failure, and allows only the losses that these pods call for.
func drainCommand(server watch.Server, nodes []string, pods []*watch.Pod) string {
	flags := sets.New("--ignore-daemonsets")
	for _, pod := range pods {
		if pod.OwnerKind == "" {
			flags.Insert("--force")
		}
		if pod.EmptyDir {
			flags.Insert(drain.EmptyDirFlag(server))
		}
	}
	var cordons, drains []string
	for _, node := range nodes {
		cordons = append(cordons, server.Command("cordon", node))
		drains = append(drains, server.Command(append([]string{"drain", node}, sets.List(flags)...)...))
	}
	// The first node needs no cordon command, since its drain comes first and cordons it.
	return strings.Join(append(cordons[1:], drains...), " && ")
}

// nodeEmptied is the result that the node is cordoned, and that those pods have left it.
func nodeEmptied(name string, planned sets.Set[string]) fixes.Result {
	return fixes.NodePodsResult(name, func(n *watch.NodeRecord) (bool, string) {
		var remaining, unplanned int
		for _, pod := range n.Pods {
			if planned.Has(pod.UID) {
				remaining++
			} else if staysAfterDrain(pod) {
				unplanned++
			}
		}
		text := fmt.Sprintf("%s %s, and %d of %d pods have left", name,
			words.Either(n.Node.Unschedulable, "is cordoned", "is not cordoned"), len(planned)-remaining, len(planned))
		if unplanned > 0 {
			text += "; " + describeUnplanned(unplanned)
		}
		return n.Node.Unschedulable && remaining+unplanned == 0, text
	})
}

// staysAfterDrain reports whether a pod on a drained node still has to leave it.
func staysAfterDrain(pod *watch.Pod) bool { return pod.Drainable() && !pod.Ended() && !pod.Deleting }

func describeUnplanned(pods int) string {
	return words.Count(pods, "pod") + " not in the plan stayed, so drain again"
}

// stillCordoned ends a drain when someone uncordons the node.
// They want the node in service, and evicted pods could return there.
func stillCordoned(node *unstructured.Unstructured) check {
	return func(ctx context.Context, a api, _ *unstructured.Unstructured) error {
		now, err := a.read(ctx, fixes.RefOf(node), string(node.GetUID()))
		if err != nil {
			return fmt.Errorf("was not evicted: %w", err)
		}
		if !fixes.TypedNode(now.Object).Spec.Unschedulable {
			return fmt.Errorf("was not evicted, since someone has uncordoned %s", node.GetName())
		}
		return nil
	}
}

// allowGrace makes the wait for the result longer by the time that the pod may take to stop.
func (p *planner) allowGrace(pod *watch.Pod) {
	seconds := max(pod.GracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	p.slack = max(p.slack, time.Duration(seconds)*time.Second)
}
