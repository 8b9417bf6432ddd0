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
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// drain plans the evictions of all the nodes at once, since the room for one's pods depends on the others.
// They follow every cordon, or pods would move to the next node and be evicted again.
func (p *planner) drain() error {
	if err := needAllPods(p.d); err != nil {
		return err
	}
	version, err := p.evictionVersion()
	if err != nil {
		return err
	}
	p.Drains = p.subjects
	var all []*watch.Pod
	for _, node := range p.draining {
		name, planned := node.GetName(), sets.New[string]()
		for _, pod := range drain.Of(p.Drains, true).On(p.d.Snapshot, name) {
			all = append(all, pod)
			planned = planned.Insert(pod.UID)
			p.allowGrace(pod)
			p.steps = append(p.steps, &step{
				Verb: evict, Object: pod.Ref(), UID: pod.UID, Node: name, eviction: version, check: stillCordoned(node),
			})
		}
		p.promises = append(p.promises, emptied(name, planned))
	}
	bare := slices.DeleteFunc(slices.Clone(all), func(pod *watch.Pod) bool {
		return pod.OwnerKind != "" || pod.Deleting || pod.Ended()
	})
	p.effect("%s will be evicted%s; daemon pods stay", words.Count(len(all), "pod"), uncontrolled(len(bare)))
	p.Reversal = "no: evicted pods do not move back"
	if cordons := len(p.steps) - len(all); cordons > 0 {
		p.Reversal = "uncordons " + words.Count(cordons, "node") + ". Evicted pods do not move back"
	}
	p.Commands = []string{drainCommand(p.server, p.subjects, all)}
	return nil
}

// drainCommand cordons them all first, stops at a failure, and allows only the losses that these pods call for.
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
	return strings.Join(append(cordons[1:], drains...), " && ")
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
func (p *planner) allowGrace(pod *watch.Pod) {
	seconds := max(pod.StopSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	p.slack = max(p.slack, time.Duration(seconds)*time.Second)
}
