package apply

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

// makeRoom evicts those pods from nodes that are cordoned meanwhile. A daemon pod may land on a cordoned
// node, but the scheduler tries it again only after a backoff, in which the evicted pods' successors would.
func (p *planner) makeRoom(ctx context.Context, daemonSet watch.Ref, victims []*watch.Pod) error {
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	nodes, evictions := sets.New[string](), []*step(nil)
	for _, victim := range victims {
		nodes.Insert(victim.Node)
		p.allowGrace(victim)
		evictions = append(evictions, &step{Verb: evict, Object: victim.Ref(), UID: victim.UID, eviction: version})
	}
	var uncordons []*step
	for _, name := range sets.List(nodes) {
		node, err := p.read(ctx, watch.NodeRef(name), "")
		if err != nil {
			return err
		}
		if get(node.Object, cordonPath) != true {
			cordon := p.patch(node, []change{{Path: cordonPath, After: true}})
			uncordons = append(uncordons, &step{
				Verb: patch, Object: cordon.Object, UID: cordon.UID, Changes: []change{{Path: cordonPath, Before: true}},
				Final: true, after: placed(daemonSet, name),
			})
		}
	}
	p.steps = slices.Concat(p.steps, evictions, uncordons)
	return nil
}

func placed(daemonSet watch.Ref, node string) func(*diagnose.Diagnosis) bool {
	return func(d *diagnose.Diagnosis) bool {
		return slices.ContainsFunc(cmp.Or(d.Node(node), &watch.NodeRecord{}).Pods, func(p *watch.Pod) bool {
			return p.Workload() == daemonSet && p.Bound && !p.Ended() && !p.Deleting
		})
	}
}
