package foresee

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/scheduler"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// From this minor version on, the scheduler places daemon pods. Before it the controller did, and preempted nothing.
const scheduledSinceMinor = 12

// A forecaster holds the state of one call to Predict.
type forecaster struct {
	*Change
	// view is of the cluster before the change.
	view          *facts.View
	cluster       *scheduler.Cluster
	budgets       workload.Budgets
	hiddenDefault func() map[string]string
}

// Predict forecasts the change. The view must be of the snapshot from which the change was made.
func Predict(v *facts.View, c *Change) *Forecast {
	f := &forecaster{Change: c, view: v, cluster: scheduler.New(c.after, scheduler.Volumes{}), budgets: facts.Budgets(v)}
	f.hiddenDefault = sync.OnceValue(f.findHiddenDefault)
	forecast := &Forecast{DaemonSets: []*DaemonSet{}, Problems: f.evictByTaints(), PassedOver: c.PassedOver}
	daemons := f.daemons()
	// First all the pods go that will, and then the scheduler places the new ones, the most important first.
	for _, d := range daemons {
		for n := range f.after.Registered() {
			d.Nodes = append(d.Nodes, f.decide(d, n))
		}
	}
	byPriority := func(a, b *daemon) int { return cmp.Compare(b.next.Priority, a.next.Priority) }
	for _, d := range slices.SortedStableFunc(slices.Values(daemons), byPriority) {
		f.schedule(d)
	}
	for _, d := range daemons {
		f.findProblems(d)
		isTouched := len(d.Problems)+d.Count(Has(Gains))+d.Count(Has(Loses)) > 0
		if d.proposed != nil || isTouched {
			f.noteUnchecked(d)
			forecast.DaemonSets = append(forecast.DaemonSets, d.DaemonSet)
		}
	}
	forecast.Unchecked = sets.List(f.unchecked)
	forecast.Blind = f.blind
	return forecast
}

// evictByTaints takes off the changed nodes the ordinary pods that their new taints would evict.
func (f *forecaster) evictByTaints() []Problem {
	problems := []Problem{}
	for _, name := range f.changedNodes {
		n := f.after.Node(name)
		for _, taint := range n.Node.NewEvictingTaints(f.before.Node(name).Node) {
			var evicted []string
			for _, p := range workload.DrainablePods(n) {
				if p.SchedulingConstraints().IsEvictedBy(taint) {
					f.cluster.Remove(p)
					evicted = append(evicted, p.Ref().String())
				}
			}
			if len(evicted) > 0 {
				problems = append(problems, Problem{Evicts, fmt.Sprintf("the taint %s would evict from %s, whatever "+
					"their budgets: %s", taint.ToString(), name, words.List(evicted, 3))})
			}
		}
	}
	return problems
}

// decide says what the controller and admission would do on a node. Gains and Restarts still depend on the scheduler.
func (f *forecaster) decide(d *daemon, n *watch.NodeRecord) Node {
	outcome := func(o Outcome, reason string) Node { return Node{Name: n.Name, Outcome: o, Reason: reason} }
	pod := d.pods[n.Name]
	staying := pod
	if d.replaces(pod) {
		staying = nil
	}
	state, why := d.after.Exclusion(n.Node, staying)
	var conflict string
	if lacks := placement.Lacking(d.added.Selector, n.Node.Labels); len(lacks) > 0 {
		conflict = fmt.Sprintf("it lacks %s, which %s adds", words.Labels(lacks), d.added.From())
	}
	if state == "" && conflict != "" && f.controllerKnowsAddedSelector() {
		state, why = placement.NotSelected, conflict
	}
	if state != "" && pod == nil {
		return outcome(Outcome(state), why)
	}
	if state != "" {
		f.cluster.Remove(pod)
		return outcome(Loses, why)
	}
	// A pod on the host's network may be the very plugin that the node waits for.
	if n.Readiness() != watch.Ready && (!d.after.HostNetwork || !n.Node.LacksNetwork()) {
		return outcome(NodeDown, "the node is "+string(n.Readiness()))
	}
	if staying != nil && staying.Bound {
		if trouble := cmp.Or(d.refusal, conflict); trouble != "" {
			return outcome(Exposed, trouble)
		}
		return outcome(Keeps, "")
	}
	if pod != nil && !d.surges() {
		f.cluster.Remove(pod)
	}
	switch {
	case d.refusal != "":
		return outcome(Refused, d.refusal)
	case conflict != "":
		return outcome(Conflict, conflict)
	case pod != nil && pod.Bound:
		return outcome(Restarts, "")
	}
	return outcome(Gains, "")
}

// controllerKnowsAddedSelector is true of OpenShift from 3.10, whose controller leaves such nodes out.
func (f *forecaster) controllerKnowsAddedSelector() bool {
	return f.after.Server.OpenShift && !f.isOlderThan(10)
}

func (f *forecaster) isOlderThan(minor int) bool {
	return f.after.Server.Minor > 0 && f.after.Server.Minor < minor
}

// schedule places the DaemonSet's new pods.
func (f *forecaster) schedule(d *daemon) {
	preemption := scheduler.Preemption{
		Allowed:   d.preempts && !f.isOlderThan(scheduledSinceMinor),
		Protected: func(p *watch.Pod) bool { return f.budgets.Judge(p).BlocksEviction() },
	}
	for i := range d.Nodes {
		n := &d.Nodes[i]
		if n.Outcome != Gains && n.Outcome != Restarts {
			continue
		}
		if key, value, virtual := f.after.Node(n.Name).Node.Virtual(); virtual {
			n.Outcome = Full
			n.Reason = fmt.Sprintf("it is a virtual node (%s=%s), which runs no daemon pods", key, value)
			continue
		}
		fit := f.cluster.PlaceDaemon(d.next, n.Name, preemption)
		for _, victim := range fit.Victims {
			n.Preempts = append(n.Preempts, victim.Ref())
		}
		switch {
		case fit.PortTaken:
			n.Outcome = PortTaken
			n.Reason = fit.Lacks + f.portHolder(d, n.Name)
		case fit.Lacks != "":
			n.Outcome = Full
			n.Reason = fit.Lacks
		case d.pods[n.Name] != nil:
			f.cluster.Remove(d.pods[n.Name])
		}
	}
}

// portHolder is a clause on the workload that has one of the DaemonSet's host ports on the node.
func (f *forecaster) portHolder(d *daemon, node string) string {
	for _, p := range f.after.Node(node).Pods {
		isInTheWay := p.Bound && !p.Ended() && (p != d.pods[node] || d.surges())
		for _, port := range p.Detail().HostPorts {
			switch {
			case !isInTheWay || !slices.ContainsFunc(d.next.Detail().HostPorts, port.Clashes):
			case p == d.pods[node]:
				return " by its own old pod, which maxSurge keeps until the new one runs"
			default:
				return " by " + workload.KindAndName(workload.OfPod(p))
			}
		}
	}
	return " by another DaemonSet of the manifests"
}

// noteUnchecked notes what the DaemonSet's forecast leaves out.
func (f *forecaster) noteUnchecked(d *daemon) {
	needsRoom := d.next.Requests != (watch.Resources{}) || len(d.next.Detail().HostPorts) > 0
	if needsRoom && !workload.SeesAllPods(f.before) {
		f.CannotTell("the room on the nodes, which takes the pods of every namespace")
	}
	if !f.before.HasData(watch.DaemonSets) {
		f.NotChecked("the present DaemonSets, so each is taken to be new")
	}
	if d.proposed == nil {
		return
	}
	if !d.proposed.Tried && d.proposed.Refusal == "" && !f.before.HasData(watch.Namespaces) {
		f.NotChecked("the selector and the Pod Security level of namespaces")
	}
	spec := d.proposed.Pod.Spec
	if a := spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		f.NotChecked("the pod affinity of %s", d.Object)
	}
	if len(spec.ResourceClaims) > 0 {
		f.NotChecked("the resource claims of %s", d.Object)
	}
	if spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName {
		f.NotChecked("what the scheduler %s demands", spec.SchedulerName)
	}
}
