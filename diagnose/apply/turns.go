package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// turnPatience is how long a node's pods may show no progress in getting ready elsewhere, beyond their grace period.
const turnPatience = 10 * time.Minute

// awaitCordons waits until our own watch shows the last of our cordons. It then also shows whatever
// a colleague did to another node before that, however slow the link is.
func (r *run) awaitCordons(ctx context.Context, cordons []*step) error {
	for began := time.Now(); ; {
		d := r.Latest()
		shown := len(cordons) == 0
		if !shown {
			n := d.Node(cordons[len(cordons)-1].Object.Name)
			shown = n == nil || n.Node == nil || n.Node.Unschedulable || n.Changed(watch.Cordoned, "").After(r.entry.At)
		}
		switch {
		case shown:
			return nil
		case time.Since(began) > awayPatience:
			return errors.New("our view of the cluster is too far behind to tell where the pods would go")
		case !sleep(ctx, pollEvery/10):
			return errCancelled
		}
	}
}

// drainNodes makes the forecast again before each node, and stops if it has worsened.
// The last node needs no wait, since the result is waited for.
func (r *run) drainNodes(ctx context.Context, evictions []*step) error {
	owners := sets.New[watch.Ref]()
	for _, p := range r.plan.outlook.removal.All(r.Latest().Snapshot) {
		owners.Insert(workload.Of(p))
	}
	pendingAtStart := countPending(r.Latest(), owners)
	for i, node := range r.plan.Drains {
		d := r.Latest()
		forecast := r.plan.outlook.forecast(d, i)
		forecast.AddStranded(max(0, countPending(d, owners)-pendingAtStart))
		if err := r.plan.worsening(forecast, r.confirmed); err != nil {
			return err
		}
		if i == 0 && !r.plan.InTurns() && !forecast.Paced() {
			return r.takeAll(ctx, evictions)
		}
		steps := slices.DeleteFunc(slices.Clone(evictions), func(s *step) bool { return s.Node != node })
		uids := sets.New[string]()
		for _, s := range steps {
			uids.Insert(s.UID)
		}
		goal := goalWithout(d, remaining(d, node, uids), forecast.Stranded())
		r.turn = node
		if err := r.evict(ctx, steps, forecast); err != nil {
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

// countPending counts the pods of those workloads that have no node.
func countPending(d *diagnose.Diagnosis, owners sets.Set[watch.Ref]) (count int) {
	for _, p := range d.Unplaced() {
		if !p.Deleting && owners.Has(workload.Of(p)) {
			count++
		}
	}
	return count
}

// goalWithout expects no successor of a pod that the operator has agreed to strand.
func goalWithout(d *diagnose.Diagnosis, pods []*watch.Pod, stranded sets.Set[watch.Ref]) workload.Goal {
	goal := workload.Move(d.Snapshot, pods)
	for _, p := range pods {
		if owner := workload.Of(p); stranded.Has(p.Ref()) && goal.Ready[owner] > 0 {
			goal.Ready[owner]--
		}
	}
	return goal
}

// evict takes one node's pods. Where the forecast counts on their order, each successor gets its node
// before the next pod leaves, or a small pod could take the only room that a large one has.
func (r *run) evict(ctx context.Context, steps []*step, forecast *drain.Forecast) error {
	if !forecast.Paced() {
		return r.takeAll(ctx, steps)
	}
	stranded := forecast.Stranded()
	for i, s := range steps {
		d := r.Latest()
		pods := remaining(d, s.Node, sets.New(s.UID))
		if err := r.takeAll(ctx, steps[i:i+1]); err != nil {
			return err
		}
		if len(pods) == 0 || !drain.HasSuccessor(pods[0]) || stranded.Has(s.Object) {
			continue
		}
		if err := r.awaitSuccessor(ctx, pods[0], placedSiblings(d, pods[0])); err != nil {
			return err
		}
	}
	return nil
}

// placedSiblings holds the UIDs of the pods of its workload that have a node.
func placedSiblings(d *diagnose.Diagnosis, pod *watch.Pod) sets.Set[string] {
	uids, owner := sets.New[string](), workload.Of(pod)
	for p := range d.Pods() {
		if p.Bound && p.Namespace == pod.Namespace && workload.Of(p) == owner {
			uids.Insert(p.UID)
		}
	}
	return uids
}

// awaitSuccessor waits until a pod that is not among those has a node. It gives up quietly, since a workload
// that was scaled down makes none, and the drain's result is verified anyway.
func (r *run) awaitSuccessor(ctx context.Context, pod *watch.Pod, before sets.Set[string]) error {
	r.report("room is short, so the next pod waits until the successor of %s has a node", pod.Ref())
	for limit := time.Now().Add(r.plan.slack + 30*time.Second); time.Now().Before(limit); {
		if !before.IsSuperset(placedSiblings(r.Latest(), pod)) {
			return nil
		}
		if !sleep(ctx, pollEvery) {
			return errCancelled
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
	shortfalls := r.followGoal(ctx, goal)
	var cordoned bool
	for {
		d := r.Latest()
		waits := awaited(d, r.turn, uids, shortfalls(d))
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
		if !sleep(ctx, pollEvery) {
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

// followGoal returns a function that lists the workloads which are short of the goal.
// Every few seconds, it also asks the server whether they have been scaled down.
func (a api) followGoal(ctx context.Context, goal workload.Goal) func(*diagnose.Diagnosis) []workload.Shortfall {
	var asked time.Time
	return func(d *diagnose.Diagnosis) []workload.Shortfall {
		short := goal.Short(d.Snapshot)
		if time.Since(asked) > retryAfter {
			asked = time.Now()
			a.followScale(ctx, goal, short)
		}
		return short
	}
}

// followScale lowers the goal of a workload that was scaled down or deleted meanwhile, and so makes no new pod.
// Only its owner can tell that from a controller that is stopped or refused, for which the drain must wait.
func (a api) followScale(ctx context.Context, goal workload.Goal, short []workload.Shortfall) {
	for _, s := range short {
		w := s.Workload
		if s.Unready > 0 || !slices.Contains([]string{workload.Deployment, workload.StatefulSet, "ReplicaSet"}, w.Kind) {
			continue
		}
		resource := appsv1.SchemeGroupVersion.WithResource(w.Resource().Resource)
		scale, err := a.dynamic.Resource(resource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{}, "scale")
		if apierrors.IsNotFound(err) {
			goal.Ready[w] = 0
		} else if err == nil {
			replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas") // absent means 0
			goal.Ready[w] = min(goal.Ready[w], int(replicas))
		}
	}
}
