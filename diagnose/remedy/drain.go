package remedy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/internal/remedies"
	"kubevitals/internal/drain"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

// drain plans the evictions of all the nodes at once, since the room for one's pods depends on the others.
// They follow every cordon, or pods would move to the next node and be evicted again.
func (p *planner) drain(ctx context.Context) error {
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	pods, err := p.evictable(ctx, p.subjects)
	if err != nil {
		return err
	}
	p.Drains, p.Forecast = p.subjects, drain.Predict(p.d.Snapshot, p.drainFacts(ctx, pods), p.subjects, true)
	var all, bare int
	for i, node := range p.draining {
		name, planned := node.GetName(), sets.New[string]()
		for _, pod := range pods[name] {
			planned.Insert(string(pod.UID))
			p.allowGrace(pod)
			p.steps = append(p.steps, &step{
				Verb: evict, Object: watch.Ref{Kind: watch.KindPod, Namespace: pod.Namespace, Name: pod.Name},
				UID: string(pod.UID), Node: name, eviction: version, check: stillCordoned(node),
			})
		}
		all, bare = all+len(planned), bare+len(p.Forecast.Nodes[i].Lost)
		p.promises = append(p.promises, emptied(name, planned))
		if n := p.d.Node(name); len(p.Forecast.Nodes[i].Lost) > 0 && (n == nil || !remedies.MachineGone(p.d.Snapshot, n)) {
			p.guard("pods with no controller will be lost for good")
		}
	}
	p.effect("%s will be evicted%s; daemon pods stay", words.Count(all, "pod"), uncontrolled(bare))
	p.Reversal = words.Agree(len(p.subjects), "uncordons the node", "uncordons the nodes") +
		". Evicted pods do not move back"
	return nil
}

// emptied promises that the node is cordoned, and that those pods have left it.
func emptied(name string, planned sets.Set[string]) promise {
	return ofPods(name, func(n *watch.NodeRecord) (bool, string) {
		var left, stayed int
		for _, pod := range n.Pods {
			if planned.Has(pod.UID) {
				left++
			} else if pod.Drainable() && !pod.Ended() && !pod.Deleting {
				stayed++
			}
		}
		text := fmt.Sprintf("%s %s, and %d of %d pods have left", name,
			words.Either(n.Node.Unschedulable, "is cordoned", "is not cordoned"), len(planned)-left, len(planned))
		if stayed > 0 {
			text += fmt.Sprintf("; %s not in the plan stayed, so drain again", words.Count(stayed, "pod"))
		}
		return n.Node.Unschedulable && left+stayed == 0, text
	})
}

// makeRoom evicts those pods from nodes that stay open.
func (p *planner) makeRoom(ctx context.Context, victims []*watch.Pod) error {
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	pods := map[string][]*corev1.Pod{}
	for _, victim := range victims {
		pod, err := p.typed.CoreV1().Pods(victim.Namespace).Get(ctx, victim.Name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("cannot read pod %s: %w", victim.Ref(), err)
		}
		pods[victim.Node] = append(pods[victim.Node], pod)
		p.allowGrace(pod)
		p.steps = append(p.steps, &step{Verb: evict, Object: victim.Ref(), UID: victim.UID, eviction: version})
	}
	for _, n := range drain.Predict(p.d.Snapshot, p.drainFacts(ctx, pods), slices.Sorted(maps.Keys(pods)), true).Nodes {
		for _, line := range drain.Lines(n.Stranded) {
			p.guard(line + "; it will stay Pending, or take the room back")
		}
		for _, line := range drain.Lines(slices.Concat(n.Held, n.Costs)) {
			p.warn("%s", line)
		}
	}
	return nil
}

// stillCordoned ends a drain when someone uncordons the node: they want it in service, and evicted pods could return to
// it.
func stillCordoned(node *unstructured.Unstructured) func(context.Context, api, *unstructured.Unstructured) error {
	return func(ctx context.Context, a api, _ *unstructured.Unstructured) error {
		now, err := a.read(ctx, refOf(node), string(node.GetUID()))
		if err != nil {
			return fmt.Errorf("was not evicted: %w", err)
		}
		if !typedNode(now.Object).Spec.Unschedulable {
			return fmt.Errorf("was not evicted, since someone has uncordoned %s", node.GetName())
		}
		return nil
	}
}

// allowGrace gives the result the time that the pod may take to stop.
func (p *planner) allowGrace(pod *corev1.Pod) {
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		p.slack = max(p.slack, time.Duration(*grace)*time.Second)
	}
}
