package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// The planner calls findRemovals once, to note which pods a plan takes off their nodes and which objects it edits.
// forecast then says what harm that would do. It runs for the preview and again before the writes, and checkForecast
// refuses to go on if the second is worse than what the operator saw.

// An outlook holds the pods that a plan removes and the objects that it edits, from which the forecast is made. It is
// worked out from the plan's steps alone, so that no fix and no undo can leave it out.
type outlook struct {
	removal drain.Removal
	// displaced holds the pods that the scheduler may remove because of the plan. It may well pick others.
	displaced sets.Set[string]
	// spared holds the usual replicas of each workload that a drain scales up.
	spared map[watch.Ref]int
	// daemonSets and nodes are those that the plan edits, as they will be afterwards.
	daemonSets map[watch.Ref]*watch.DaemonSet
	nodes      map[string]*watch.Node
}

// findRemovals fills in the outlook from the steps, and reads the volumes and controllers of the pods that they remove.
func (p *planner) findRemovals(ctx context.Context) {
	o := &p.outlook
	o.daemonSets = map[watch.Ref]*watch.DaemonSet{}
	o.nodes = map[string]*watch.Node{}
	drains := len(p.DrainedNodes) > 0
	o.removal = drain.Removal{
		Nodes: slices.Clone(p.DrainedNodes), Pods: o.displaced.Clone(), Dead: sets.New[string](),
		// StayOpen means that the nodes go on taking pods, so a deleted pod may come back to the same node.
		StayOpen: !drains && len(o.displaced) == 0,
		Drains:   drains, Evicts: drains, Spared: sets.KeySet(o.spared),
	}
	for _, s := range p.steps {
		switch {
		case s.Object.Kind == watch.KindPod:
			o.removal.Pods.Insert(s.UID)
			o.removal.Evicts = o.removal.Evicts || s.Verb == evict
			o.removal.StayOpen = o.removal.StayOpen && s.Verb != evict
		case s.Object.Kind == watch.KindNode && s.Verb == remove:
			o.vacate(p.d.Node(s.Object.Name), func(*watch.Pod) bool { return true })
		case s.Object.Kind == watch.KindNode && s.edited != nil:
			edited := observe(watch.Nodes, s.edited).Node
			o.nodes[edited.Name] = edited
			o.vacateByTaints(p.d.Node(edited.Name), edited)
		case s.Object.Kind == watch.KindDaemonSet && s.edited != nil:
			o.daemonSets[s.Object] = observe(watch.DaemonSets, s.edited).DaemonSet
		}
	}
	for _, n := range p.d.Nodes {
		losesPods := len(o.removal.Pods) > 0 && len(o.removal.PodsOn(p.d.Snapshot, n.Name)) > 0
		if losesPods && !slices.Contains(p.DrainedNodes, n.Name) {
			o.removal.Nodes = append(o.removal.Nodes, n.Name)
		}
		if losesPods && fixes.MachineGone(p.d.Snapshot, n) {
			o.removal.Dead.Insert(n.Name)
		}
	}
	if len(o.removal.Nodes) > 0 && !workload.SeesAllPods(p.d.Snapshot) {
		o.removal.Unread = append(o.removal.Unread, "the room on other nodes (we do not see every pod)")
	}
	p.readVolumes(ctx, p.d.Snapshot, &o.removal)
	// A dry run asks the server whether it would admit the pods' replacements.
	dryRun := hasDryRun(p.server) && !p.ReadOnly
	p.readOwners(ctx, p.d.Snapshot, &o.removal, dryRun)
}

// observe turns an API object into the record that our watch would keep of it.
func observe(stream watch.Stream, object map[string]any) watch.Observation {
	from := source.Named(stream)
	typed := from.New()
	text, _ := json.Marshal(object) // it came from JSON
	_ = json.Unmarshal(text, typed) // a field that does not convert stays empty
	return from.Observe(typed)
}

// vacate adds the matching pods to the removal, for a node that takes no pods afterwards. It leaves out pods with no
// controller, since the fix itself warns of their loss.
func (o *outlook) vacate(n *watch.NodeRecord, goes func(*watch.Pod) bool) {
	if n == nil {
		return
	}
	for _, p := range n.Pods {
		if p.OwnerKind != "" && goes(p) {
			o.removal.Pods.Insert(p.UID)
			o.removal.StayOpen = false
		}
	}
}

// vacateByTaints takes off a node the pods that its new NoExecute taints will evict.
func (o *outlook) vacateByTaints(n *watch.NodeRecord, edited *watch.Node) {
	if !n.IsRegistered() {
		return
	}
	for _, taint := range edited.NewEvictingTaints(n.Node) {
		o.vacate(n, func(p *watch.Pod) bool { return p.SchedulingConstraints().IsEvictedBy(taint) })
	}
}

// forecast tells what the plan leaves, with the cluster as it is in d, leaving out its first nodesDone nodes, which
// have been drained already.
func (o *outlook) forecast(d *diagnose.Diagnosis, nodesDone int) *drain.Forecast {
	forecast := &drain.Forecast{}
	if rest := o.removal; nodesDone < len(rest.Nodes) {
		rest.Nodes = rest.Nodes[nodesDone:]
		forecast = drain.Predict(d.Snapshot, rest)
	}
	var down []string
	for _, loss := range o.daemonLosses(d) {
		if loss.left == 0 && slices.ContainsFunc(loss.dropped, func(p *watch.Pod) bool { return p.Ready }) {
			down = append(down, workload.KindAndName(loss.daemonSet))
		}
	}
	if len(down) > 0 {
		forecast.Dangers = append(forecast.Dangers, drain.WorkloadsDown(down))
	}
	return forecast
}

// A daemonLoss is the pods that a DaemonSet's controller deletes, all at once, since their nodes are no longer its own.
type daemonLoss struct {
	daemonSet watch.Ref
	dropped   []*watch.Pod
	// left counts the nodes on which it runs, or may start, afterwards.
	left int
}

// daemonLosses lists the DaemonSets that lose pods because the plan edits them or their nodes.
func (o *outlook) daemonLosses(d *diagnose.Diagnosis) (losses []daemonLoss) {
	for _, record := range d.DaemonSets {
		edited := o.daemonSets[record.Ref()]
		if edited == nil && len(o.nodes) == 0 {
			continue
		}
		before := d.PlacementTable(record.Ref())
		if before == nil {
			continue
		}
		after := before.Selection
		if edited != nil {
			changed := *record
			changed.DaemonSet = edited
			after = placement.NewSelection(&changed)
		}
		if loss := o.lossOf(d, before, after); len(loss.dropped) > 0 {
			losses = append(losses, loss)
		}
	}
	return losses
}

// lossOf compares a DaemonSet's placement before and after the plan.
// It leaves out the pods that the controller is about to delete anyway, after someone else's change.
func (o *outlook) lossOf(d *diagnose.Diagnosis, before *placement.Table, after placement.Selection) (loss daemonLoss) {
	loss.daemonSet = before.Ref()
	pods := map[string]*watch.Pod{}
	for _, p := range before.Pods {
		if !p.Deleting {
			pods[p.Node] = p
		}
	}
	for n := range d.Registered() {
		pod := pods[n.Name]
		switch {
		case after.KeepsPod(cmp.Or(o.nodes[n.Name], n.Node), pod):
			loss.left++
		case pod != nil && n.Readiness() != watch.Unknown && before.KeepsPod(n.Node, pod):
			loss.dropped = append(loss.dropped, pod)
		}
	}
	return loss
}

// goal is how ready the workloads must be again. Those of a silent node are left to the fix's own Recovery.
func (o *outlook) goal(d *diagnose.Diagnosis) workload.Goal {
	moving := slices.DeleteFunc(o.removal.AllPods(d.Snapshot), func(p *watch.Pod) bool {
		return o.displaced.Has(p.UID) || d.Node(p.Node).Readiness() == watch.Unknown
	})
	return workload.GoalAfterMove(d.Snapshot, moving)
}

// displacesServingPods reports whether pods that serve now will have to find other nodes.
func (o *outlook) displacesServingPods(d *diagnose.Diagnosis) bool {
	return !o.removal.StayOpen && len(o.goal(d).Ready) > 0
}

// checkForecast returns an error if the new forecast has a danger that the preview did not show, or that the operator
// did not accept, or if a drain can no longer finish.
func (p *Plan) checkForecast(latest *drain.Forecast, confirmed bool) error {
	for _, danger := range latest.Dangers {
		shown := slices.ContainsFunc(p.Forecast.Dangers, func(d drain.Danger) bool { return d.Covers(danger) })
		switch {
		case !shown:
			return fmt.Errorf("since the preview, the forecast has worsened: %s%s", danger.Text, firstStranded(latest))
		case !confirmed:
			return fmt.Errorf("%s; type the name, or pass --force", danger.Text)
		}
	}
	for _, n := range latest.Nodes {
		if n.Outcome == drain.Blocked && !slices.Contains(p.Forecast.Blocked(), n.Name) {
			held := n.Held[slices.IndexFunc(n.Held, func(note drain.Note) bool { return note.Never })]
			return fmt.Errorf("since the preview, the forecast has worsened: %s %s", held.Pod, held.Reason)
		}
	}
	return nil
}

// firstStranded says in brackets why the first stranded pod has nowhere to go. It is empty if none is stranded.
func firstStranded(f *drain.Forecast) string {
	for _, n := range f.Nodes {
		if len(n.Stranded) > 0 {
			return fmt.Sprintf(" (%s %s)", n.Stranded[0].Pod, n.Stranded[0].Reason)
		}
	}
	return ""
}
