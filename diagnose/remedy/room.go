package remedy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/watch"
)

// makeRoom evicts those pods from nodes that are cordoned meanwhile. A daemon pod may land on a cordoned
// node, but the scheduler tries it again only after a backoff, in which the evicted pods' successors would.
func (p *planner) makeRoom(ctx context.Context, daemonSet watch.Ref, victims []*watch.Pod) error {
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	pods, evictions := map[string][]*corev1.Pod{}, []*step(nil)
	for _, victim := range victims {
		pod, err := p.typed.CoreV1().Pods(victim.Namespace).Get(ctx, victim.Name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("cannot read pod %s: %w", victim.Ref(), err)
		}
		pods[victim.Node] = append(pods[victim.Node], pod)
		p.allowGrace(pod)
		evictions = append(evictions, &step{Verb: evict, Object: victim.Ref(), UID: victim.UID, eviction: version})
	}
	nodes := slices.Sorted(maps.Keys(pods))
	var uncordons []*step
	for _, name := range nodes {
		node, err := p.read(ctx, watch.NodeRef(name), "")
		if err != nil {
			return err
		}
		if path := []string{"spec", "unschedulable"}; get(node.Object, path) != true {
			cordon := p.patch(node, []change{{Path: path, After: true}})
			uncordons = append(uncordons, &step{
				Verb: patch, Object: cordon.Object, UID: cordon.UID, Changes: []change{{Path: path, Before: true}},
				Final: true, after: placed(daemonSet, name),
			})
		}
	}
	p.steps = slices.Concat(p.steps, evictions, uncordons)
	for _, n := range drain.Predict(p.d.Snapshot, p.drainFacts(ctx, pods), nodes, true).Nodes {
		for _, line := range drain.Lines(n.Stranded) {
			p.guard(line + "; it will stay Pending")
		}
		for _, line := range drain.Lines(slices.Concat(n.Held, n.Costs)) {
			p.warn("%s", line)
		}
	}
	return nil
}

func placed(daemonSet watch.Ref, node string) func(*diagnose.Diagnosis) bool {
	return func(d *diagnose.Diagnosis) bool {
		return slices.ContainsFunc(cmp.Or(d.Node(node), &watch.NodeRecord{}).Pods, func(p *watch.Pod) bool {
			return p.Workload() == daemonSet && p.Bound && !p.Ended() && !p.Deleting
		})
	}
}
