package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// This file runs a drain of several nodes. Once they are cordoned, drainNodes gives each node a turn: it forecasts
// again, evicts that node's pods, and waits in awaitMove until their workloads have recovered. A goal is the number of
// ready pods that each workload must have again. A forecast is Paced if room is so short that pods must leave one by
// one.

// moveTimeout is how long a node's pods may show no progress in getting ready elsewhere, beyond their grace period.
const moveTimeout = 10 * time.Minute

// writeCordons makes the cordons, and waits until our own watch shows the last. The watch then also shows whatever
// a colleague did to another node before that, however slow the link is.
func (r *run) writeCordons(ctx context.Context, cordons []*step) error {
	if err := r.writeAll(ctx, cordons); err != nil || len(cordons) == 0 {
		return err
	}
	last := cordons[len(cordons)-1].Object.Name
	began := time.Now()
	for {
		n := r.Latest().View().RegisteredNode(last)
		// A cordon seen since the fix began counts even if it has been lifted again. A cordon's change has no subject.
		switch {
		case n == nil, n.Node.Unschedulable, n.LastChanged(watch.Cordoned, "").After(r.entry.At):
			return nil
		case time.Since(began) > serverDownTimeout:
			return errors.New("our view of the cluster is too far behind to tell where the pods would go")
		case !sleep(ctx, pollEvery/10):
			return errCancelled
		}
	}
}

// drainNodes evicts the nodes' pods, a node at a time. It makes the forecast again before each, and stops if that
// has worsened.
// The last node needs no wait, since the result is waited for.
func (r *run) drainNodes(ctx context.Context, evictions []*step) error {
	owners := sets.New[watch.Ref]()
	for _, p := range r.plan.outlook.removal.AllPods(r.Latest().Snapshot) {
		owners.Insert(workload.OfPod(p))
	}
	pendingAtStart := countPending(r.Latest(), owners)
	expectedPending := 0
	for i, node := range r.plan.DrainedNodes {
		if r.plan.isSkipped(node) {
			continue
		}
		d := r.Latest()
		forecast := r.plan.outlook.forecast(d, i) // It leaves out the i nodes that are done.
		// A slow controller may not yet have made the successors that will stay Pending.
		forecast.AddStranded(max(expectedPending, countPending(d, owners)-pendingAtStart))
		if err := r.plan.checkForecast(forecast, r.confirmed); err != nil {
			return err
		}
		// If the operator asked for all nodes at once, and there is room enough, the first round evicts every pod.
		if i == 0 && !r.plan.OneNodeAtATime() && !forecast.Paced() {
			return r.writeAll(ctx, evictions)
		}
		expectedPending += forecast.PendingFrom(node)
		turn, endTurn := r.plan.beginTurn(ctx, node)
		err := r.drainNode(turn, i, facts.Filter(evictions, func(s *step) bool { return s.Node == node }), forecast)
		wasSkipped := turn.Err() != nil && ctx.Err() == nil
		endTurn()
		if err != nil && !wasSkipped {
			return err
		}
	}
	return nil
}

// drainNode is the turn of the node with that index.
func (r *run) drainNode(ctx context.Context, index int, evictions []*step, forecast *drain.Forecast) error {
	r.turn = r.plan.DrainedNodes[index]
	cordon := facts.Filter(r.entry.Steps, func(s *step) bool { return s.late && s.Object.Name == r.turn && !s.finished() })
	if err := r.writeCordons(ctx, cordon); err != nil {
		return err
	}
	uids := sets.New[string]()
	for _, s := range evictions {
		uids.Insert(s.UID)
	}
	d := r.Latest()
	goal := goalWithout(d, podsStillOn(d, r.turn, uids), forecast.Stranded())
	for owner, replicas := range r.plan.outlook.spared { // A spare need not be replaced.
		if ready, moves := goal.Ready[owner]; moves {
			goal.Ready[owner] = min(ready, replicas)
		}
	}
	if err := r.evictNode(ctx, evictions, forecast); err != nil || index == len(r.plan.DrainedNodes)-1 {
		return err
	}
	return r.awaitMove(ctx, uids, goal, r.plan.DrainedNodes[index+1])
}

// countPending counts the pods of those workloads that have no node.
func countPending(d *diagnose.Diagnosis, owners sets.Set[watch.Ref]) (count int) {
	for _, p := range d.Unplaced() {
		if !p.Deleting && owners.Has(workload.OfPod(p)) {
			count++
		}
	}
	return count
}

// goalWithout returns how many ready pods each workload must have again once these pods have moved. It expects no
// replacement for the stranded pods, which the operator knows to have nowhere to go.
func goalWithout(d *diagnose.Diagnosis, pods []*watch.Pod, stranded sets.Set[watch.Ref]) workload.Goal {
	goal := workload.GoalAfterMove(d.Snapshot, pods)
	for _, p := range pods {
		if owner := workload.OfPod(p); stranded.Has(p.Ref()) && goal.Ready[owner] > 0 {
			goal.Ready[owner]--
		}
	}
	return goal
}

// evictNode evicts one node's pods. Where the forecast counts on their order, each successor (the pod that replaces an
// evicted one) gets its node before the next pod leaves, or a small pod could take the only room that a large one has.
func (r *run) evictNode(ctx context.Context, steps []*step, forecast *drain.Forecast) error {
	if !forecast.Paced() {
		return r.writeAll(ctx, steps)
	}
	stranded := forecast.Stranded()
	for i, s := range steps {
		d := r.Latest()
		pods := podsStillOn(d, s.Node, sets.New(s.UID))
		if err := r.writeAll(ctx, steps[i:i+1]); err != nil {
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

// placedSiblings holds the UIDs of the pod's workload's pods that have a node.
func placedSiblings(d *diagnose.Diagnosis, pod *watch.Pod) sets.Set[string] {
	uids := sets.New[string]()
	owner := workload.OfPod(pod)
	for p := range d.Pods() {
		if p.Bound && p.Namespace == pod.Namespace && workload.OfPod(p) == owner {
			uids.Insert(p.UID)
		}
	}
	return uids
}

// awaitSuccessor waits until a sibling that is not in before has a node. It gives up quietly, since a workload
// that was scaled down makes none, and the drain's result is verified anyway.
func (r *run) awaitSuccessor(ctx context.Context, pod *watch.Pod, before sets.Set[string]) error {
	r.report("room is short, so the next pod waits until the successor of %s has a node", pod.Ref())
	// slack is the plan's extra time for pods that are slow to stop.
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

// podsStillOn lists those of the pods that are still on the node.
func podsStillOn(d *diagnose.Diagnosis, node string, uids sets.Set[string]) []*watch.Pod {
	n := d.Node(node)
	if n == nil {
		return nil
	}
	return facts.Filter(n.Pods, func(p *watch.Pod) bool { return uids.Has(p.UID) })
}

// awaitMove waits until the pods have left the node whose turn it is, and their workloads are as ready as before.
func (r *run) awaitMove(ctx context.Context, uids sets.Set[string], goal workload.Goal, next string) error {
	patience := cmp.Or(r.patience, moveTimeout+r.plan.slack)
	seen := sets.New[string]()
	lastProgress := time.Now()
	shortfalls := r.followGoal(ctx, goal)
	var sawCordon bool
	for {
		d := r.Latest()
		waits := whyWaiting(d, r.turn, uids, shortfalls(d))
		if waits == "" {
			return nil
		}
		// Our watch may not show our own cordon yet, so only a cordon that an earlier round saw counts as lifted.
		cordonedNow := isCordoned(d, next)
		if sawCordon && !cordonedNow && !r.plan.isSkipped(next) {
			return fmt.Errorf("someone has uncordoned %s", next)
		}
		sawCordon = cordonedNow
		// A reason for waiting that we have not seen before counts as progress.
		if !seen.Has(waits) {
			seen.Insert(waits)
			lastProgress = time.Now()
			r.report("%s waits for the pods of %s: %s", next, r.turn, waits)
		}
		if time.Since(lastProgress) > patience {
			return fmt.Errorf("after %s without progress, %s", words.Duration(patience), waits)
		}
		if !sleep(ctx, pollEvery) {
			return errCancelled
		}
	}
}

// whyWaiting says what keeps the next node waiting, or is empty.
func whyWaiting(d *diagnose.Diagnosis, node string, uids sets.Set[string], short []workload.Shortfall) string {
	left := len(podsStillOn(d, node, uids))
	switch {
	case !fixes.SeesAllPodsNow(d.Snapshot):
		return "we cannot see them"
	case len(short) > 0:
		return short[0].Text
	case left > 0 && fixes.KubeletAlive(d.Snapshot, node): // The pods of a silent node never end.
		return words.Count(left, "pod") + " still Terminating"
	}
	return ""
}

// followGoal returns a function that lists the workloads which are short of the goal.
// Every few seconds, it also asks the server whether they have been scaled down.
func (a api) followGoal(ctx context.Context, goal workload.Goal) func(*diagnose.Diagnosis) []workload.Shortfall {
	var asked time.Time
	return func(d *diagnose.Diagnosis) []workload.Shortfall {
		short := goal.Shortfalls(d.Snapshot)
		if time.Since(asked) > retryAfter {
			asked = time.Now()
			a.followScale(ctx, goal, short)
		}
		return short
	}
}

// followScale lowers the goal of a workload that was scaled down or deleted meanwhile, and so makes no new pod.
// Only its scale can tell that from a controller that is stopped or refused, for which the drain must wait.
func (a api) followScale(ctx context.Context, goal workload.Goal, short []workload.Shortfall) {
	for _, s := range short {
		w := s.Workload
		// A workload with an unready pod has made a new one, so its scale is not asked for.
		if s.Unready > 0 || !slices.Contains([]string{workload.Deployment, workload.StatefulSet, "ReplicaSet"}, w.Kind) {
			continue
		}
		resource := source.ResourceOf(w.Kind)
		scale, err := a.dynamic.Resource(resource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{}, "scale")
		if apierrors.IsNotFound(err) {
			goal.Ready[w] = 0
		} else if err == nil {
			replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas") // absent means 0
			goal.Ready[w] = min(goal.Ready[w], int(replicas))
		}
	}
}
