package remedy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/internal/workload"
	"kubevitals/watch"
)

// turnPatience is how long a node's pods may show no progress in getting ready elsewhere, beyond their grace period.
const turnPatience = 10 * time.Minute

// inTurns drains one node after another. The last needs no wait, since nothing follows it.
func (r *run) inTurns(ctx context.Context, evictions []*step) error {
	for i, node := range r.plan.Drains {
		steps := slices.DeleteFunc(slices.Clone(evictions), func(s *step) bool { return s.Node != node })
		uids, d := sets.New[string](), r.Latest()
		for _, s := range steps {
			uids.Insert(s.UID)
		}
		goal := workload.Move(d.Snapshot, remaining(d, node, uids))
		r.turn = node
		if err := r.takeAll(ctx, steps); err != nil {
			return err
		}
		if i == len(r.plan.Drains)-1 {
			break
		}
		if err := r.awaitMove(ctx, uids, goal, r.plan.Drains[i+1]); err != nil {
			return err
		}
	}
	return nil
}

// remaining lists those of the pods that are still on the node.
func remaining(d *diagnose.Diagnosis, node string, uids sets.Set[string]) []*watch.Pod {
	n := cmp.Or(d.Node(node), &watch.NodeRecord{})
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool { return !uids.Has(p.UID) })
}

// awaitMove waits until the pods have left the node whose turn it is, and their workloads are as ready as before.
func (r *run) awaitMove(ctx context.Context, uids sets.Set[string], goal workload.Goal, next string) error {
	patience, seen, moved := cmp.Or(r.patience, turnPatience+r.plan.slack), sets.New[string](), time.Now()
	var asked time.Time
	var cordoned bool
	for {
		d := r.Latest()
		short := goal.Short(d.Snapshot)
		if time.Since(asked) > retryAfter {
			asked = time.Now()
			r.followScale(ctx, goal, short)
		}
		waits := awaited(d, r.turn, uids, short)
		if waits == "" {
			return nil
		}
		// Our watch may not show our own cordon yet.
		closed := d.Node(next) != nil && d.Node(next).Node != nil && d.Node(next).Node.Unschedulable
		if cordoned && !closed {
			return fmt.Errorf("someone has uncordoned %s", next)
		}
		cordoned = closed
		if !seen.Has(waits) {
			seen, moved = seen.Insert(waits), time.Now()
			r.report("%s waits for the pods of %s: %s", next, r.turn, waits)
		}
		if time.Since(moved) > patience {
			return fmt.Errorf("after %s without progress, %s", words.Duration(patience), waits)
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return errCancelled
		}
	}
}

// awaited says what keeps the next node waiting, or is empty.
func awaited(d *diagnose.Diagnosis, node string, uids sets.Set[string], short []workload.Shortfall) string {
	switch left := len(remaining(d, node, uids)); {
	case !seesAllPods(d):
		return "we cannot see them"
	case len(short) > 0:
		return short[0].Text
	case left > 0 && beating(d, node): // those of a silent node never end
		return words.Count(left, "pod") + " still Terminating"
	}
	return ""
}

// followScale lowers the goal of a workload that was scaled down or deleted meanwhile, and so makes no new pod.
// Only its owner can tell that from a controller that is stopped or refused, for which the drain must wait.
func (r *run) followScale(ctx context.Context, goal workload.Goal, short []workload.Shortfall) {
	for _, s := range short {
		w := s.Workload
		if s.Unready > 0 || !slices.Contains([]string{workload.Deployment, workload.StatefulSet, "ReplicaSet"}, w.Kind) {
			continue
		}
		resource := appsv1.SchemeGroupVersion.WithResource(w.Resource().Resource)
		scale, err := r.dynamic.Resource(resource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{}, "scale")
		if apierrors.IsNotFound(err) {
			goal.Ready[w] = 0
		} else if err == nil {
			replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas") // absent means 0
			goal.Ready[w] = min(goal.Ready[w], int(replicas))
		}
	}
}
