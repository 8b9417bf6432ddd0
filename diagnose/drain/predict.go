package drain

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/scheduler"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// Predict first lets the scheduler model place the replacements ("successors") of all the pods that leave. It then goes
// through the pods of each node and asks: would it stop (neverStops), would its successor get a node (place), may it be
// evicted (askToEvict), and what does its move cost (noteCosts)? Each answer may add a Note to that node's forecast.

// Predict forecasts the removal, node by node.
func Predict(s *watch.Snapshot, r Removal) *Forecast {
	pods := r.AllPods(s)
	f := &forecaster{
		Snapshot: s, removal: r, census: workload.CountReplicas(s, pods), cluster: scheduler.New(s, r.Volumes),
		simulations: scheduler.PlaysFor(len(pods)), forecast: &Forecast{Nodes: []Node{}}, harm: newHarm(),
	}
	if r.Quick {
		f.simulations = 1
	}
	if r.Evicts {
		f.budgets = workload.BudgetsOf(s)
	}
	if r.Apart { // Each node takes pods again before the next loses any.
		for _, node := range r.Nodes {
			f.forecastTogether([]string{node})
		}
	} else {
		f.forecastTogether(r.Nodes)
	}
	f.forecast.Dangers = f.harm.dangers()
	f.forecast.Doubts = f.doubts(pods)
	f.forecast.Unchecked = f.unchecked(pods)
	f.forecast.Blind = len(f.forecast.Unchecked) > 0
	return f.forecast
}

// A forecaster holds the state of one call to Predict.
type forecaster struct {
	*watch.Snapshot
	removal     Removal
	census      workload.Census
	budgets     workload.Budgets
	cluster     *scheduler.Cluster
	simulations int
	// statefulSets holds the pods of each StatefulSet. It is built on first use.
	statefulSets map[watch.Ref][]*watch.Pod

	forecast *Forecast
	harm     *harm

	// The remaining fields are reset for each set of nodes that lose their pods together. placed is where the scheduler
	// would put the replacements.
	placed scheduler.Result
	// spent counts, for each budget, the healthy pods that have left and will not be back.
	spent map[watch.Ref]int
	// gone counts, for each workload, the ready pods that will not be back. returning counts the pods that will.
	gone, returning map[watch.Ref]int
}

// forecastTogether forecasts nodes that are out of service at the same time.
func (f *forecaster) forecastTogether(nodes []string) {
	move := scheduler.Move{Plays: f.simulations, Paceable: f.removal.Drains}
	if !f.removal.StayOpen { // The nodes are cordoned.
		move.Closed = nodes
	}
	leaving := make([][]*watch.Pod, len(nodes))
	for i, node := range nodes {
		leaving[i] = f.removal.PodsOn(f.Snapshot, node)
		var replaced []*watch.Pod
		for _, p := range leaving[i] {
			if HasSuccessor(p) {
				replaced = append(replaced, p)
			}
		}
		move.Batches = append(move.Batches, replaced)
	}
	f.placed = f.cluster.Try(move)
	f.spent = map[watch.Ref]int{}
	f.gone = map[watch.Ref]int{}
	f.returning = map[watch.Ref]int{}
	for i, node := range nodes {
		n := f.node(node, leaving[i])
		f.forecast.Nodes = append(f.forecast.Nodes, n)
		if !f.removal.Dead.Has(node) { // Nothing can come to harm on a machine that is gone.
			f.harm.add(n, leaving[i])
		}
	}
	for owner, gone := range f.gone {
		if gone >= f.census[owner].Ready && f.returning[owner] == 0 {
			f.harm.down.Insert(workload.KindAndName(owner))
		}
	}
	if f.removal.Drains {
		f.harm.quorum = cmp.Or(f.harm.quorum, quorumLoss(f.Snapshot, nodes))
	}
}

// node forecasts the removal of the given pods from one node.
func (f *forecaster) node(name string, pods []*watch.Pod) Node {
	n := Node{
		Name: name, Outcome: Finishes, Pods: len(pods), Paced: f.placed.Paced,
		Held: []Note{}, Stranded: []Note{}, Lost: []Note{}, Costs: []Note{},
	}
	record := f.Node(name)
	for _, p := range pods {
		var stuck bool
		if f.removal.Evicts {
			var note Note
			note, stuck = f.neverStops(record, p)
			if stuck {
				n.hold(note)
			}
		}
		if p.Deleting || p.Ended() {
			continue
		}
		// A StatefulSet makes the successor only once the pod is gone.
		returns := f.place(&n, p) && (!stuck || p.OwnerKind != workload.StatefulSet)
		if f.removal.Evicts {
			f.askToEvict(&n, p, returns)
		}
		f.noteCosts(&n, p, pods, returns)
		owner := workload.OfPod(p)
		switch {
		case returns:
			f.returning[owner]++
		case p.Ready && workload.IsLongRunning(p) && record.Readiness() != watch.Unknown:
			f.gone[owner]++
		}
	}
	return n
}

// hold records a pod that keeps the drain from finishing, and worsens the outcome to match.
func (n *Node) hold(note Note) {
	n.Held = append(n.Held, note)
	if note.Never {
		n.Outcome = Blocked
	} else if n.Outcome != Blocked {
		n.Outcome = Waits
	}
}

// neverStops reports whether the pod would stay Terminating, with a note that says why.
func (f *forecaster) neverStops(n *watch.NodeRecord, p *watch.Pod) (note Note, stuck bool) {
	note.Pod = p.Ref()
	switch {
	case p.Ended() && !p.Deleting: // the API server removes it at once
	case n.Readiness() == watch.Unknown:
		note.Reason = "would stay Terminating until its silent kubelet returns"
	case n.Node.RuntimeFails():
		note.Reason = "would stay Terminating: a kubelet whose runtime is down stops no pod"
		note.Never = true
	case p.Deleting && f.Now.Sub(p.Detail().DeleteBy) > overdue:
		note.Reason, _ = describeTermination(f.Snapshot, n, p)
		note.Never = true
	}
	return note, note.Reason != ""
}

// place reports whether the pod's successor would get a node. It adds a note to n if the pod would be lost or
// stranded, or would come back to the drained node.
func (f *forecaster) place(n *Node, p *watch.Pod) bool {
	if p.OwnerKind == "" {
		n.Lost = append(n.Lost, Note{Pod: p.Ref(), Reason: "has no controller, and will not come back"})
		return false
	}
	// What is on a silent node is down already, so its removal costs nothing more.
	if why := f.whyNoSuccessor(p); why != "" && f.Node(n.Name).Readiness() != watch.Unknown {
		n.Stranded = append(n.Stranded, Note{Pod: p.Ref(), Reason: "would not be replaced: " + why, Never: true})
		return false
	}
	why, stranded := f.placed.Stranded[p]
	if f.comesBack(n.Name, p, stranded) {
		if f.removal.Drains {
			n.hold(Note{Pod: p.Ref(), Reason: "would come straight back to this node, in spite of its cordon", Never: true})
		}
		return true
	}
	if !stranded {
		return true
	}
	reason := "has nowhere to go: " + why
	if f.placed.ByChance {
		reason = "may have nowhere to go, as the scheduler places the others: " + why
	}
	n.Stranded = append(n.Stranded, Note{Pod: p.Ref(), Reason: reason})
	return false
}

// comesBack reports whether the pod's successor would run on the same node, in spite of a cordon.
func (f *forecaster) comesBack(node string, p *watch.Pod, fitsNowhereElse bool) bool {
	pinned := f.removal.Owners[p.Workload()].Node == node
	ignoresCordon := fitsNowhereElse && p.SchedulingConstraints().Tolerates(scheduler.CordonTaint)
	return (pinned || ignoresCordon) && f.Node(node).Readiness() == watch.Ready
}

// askToEvict notes on n whether an annotation or a budget would hold the pod. It tracks each budget through the drain:
// an eviction uses up an allowed disruption only if the pod does not return.
func (f *forecaster) askToEvict(n *Node, p *watch.Pod, returns bool) {
	if annotation := p.DoNotDisruptAnnotation(f.Now); annotation != "" {
		n.hold(Note{Pod: p.Ref(), Reason: asksToStay(annotation)})
	}
	verdict := f.budgets.Judge(p)
	b := verdict.Budget
	note := Note{Pod: p.Ref(), Reason: verdict.Why, Budget: b.Object.Name}
	spent := f.spent[b.Object]
	switch {
	case returns && f.removal.Spared.Has(workload.OfPod(p)):
	case verdict.BlocksEviction():
		note.Never = verdict.Answer >= workload.BudgetNeverAllows // or worse: it is under two budgets
		n.hold(note)
	case verdict.Answer == workload.NoBudget || !p.Ready: // Its eviction uses up no budget.
	case spent >= int(b.Allowed):
		note.Never = true
		note.Reason = fmt.Sprintf("is under the disruption budget %s, which is used up by %s "+
			"that will not come back", b.Object.Name, words.Count(spent, "pod"))
		n.hold(note)
	case !returns:
		f.spent[b.Object]++
	}
}

func asksToStay(annotation string) string {
	return "asks not to be disrupted, with the annotation " + annotation
}

// noteCosts notes on n what removing the pod costs, even if the pod comes back. leavingPods are all the pods that leave
// the same node.
func (f *forecaster) noteCosts(n *Node, p *watch.Pod, leavingPods []*watch.Pod, returns bool) {
	note := func(reason string) { n.Costs = append(n.Costs, Note{Pod: p.Ref(), Reason: reason}) }
	owner := workload.OfPod(p)
	readyHere := 0
	for _, other := range leavingPods {
		if other.Ready && !other.Deleting && other.OwnerKind == p.OwnerKind && workload.OfPod(other) == owner {
			readyHere++
		}
	}
	holdsAllReady := p.Ready && f.census[owner].Ready == readyHere && !f.removal.Spared.Has(owner)
	// With no budget to pace the evictions, several ready pods leave together.
	allAtOnce := func() bool { return readyHere == 1 || f.budgets.Judge(p).Answer == workload.NoBudget }
	switch {
	case p.OwnerKind != "" && !workload.IsLongRunning(p):
		note("loses its work so far")
	case returns && workload.IsLongRunning(p) && holdsAllReady && allAtOnce():
		note("leaves " + workload.KindAndName(owner) + " with no ready pod until a new one starts")
	}
	if kinds := p.LocalData(); len(kinds) > 0 {
		note("loses its " + strings.Join(kinds, " and ") + " data")
	}
	if !f.removal.StayOpen && p.SchedulingConstraints().Tolerates(scheduler.CordonTaint) {
		note("tolerates a cordon, so its successor may land on the same node")
	}
}

// doubts names what the forecast could not check, and could well keep a successor from running.
func (f *forecaster) doubts(pods []*watch.Pod) []string {
	all := sets.New(f.removal.Unread...)
	for _, p := range pods {
		if HasSuccessor(p) && p.SchedulingConstraints().ClaimsDevices {
			all.Insert("devices that pods get through resource claims")
		}
		if HasSuccessor(p) && f.getsUntriedTemplate(p) {
			all.Insert("the newer template of " + workload.KindAndName(p.Workload()) + ", which no ready pod runs")
		}
	}
	return sets.List(all)
}

// unchecked names what the forecast could not take into account.
func (f *forecaster) unchecked(pods []*watch.Pod) []string {
	all := f.cluster.Unchecked.Insert(f.forecast.Doubts...)
	status := source.Budgets.Status(f.Snapshot)
	budgetsUnknown := status.State != watch.Live && status.State != watch.Unserved
	if f.removal.Evicts && len(pods) > 0 && budgetsUnknown {
		all.Insert("disruption budgets (" + status.Why() + ")")
	}
	for _, p := range pods {
		demands := p.SchedulingConstraints()
		switch {
		case !HasSuccessor(p):
		case !p.FullyKnown:
			all.Insert("pods' requests, constraints and local data (they are only in YAML, JSON and newer recordings)")
		case demands.Scheduler != "":
			all.Insert("what the scheduler " + demands.Scheduler + " demands")
		}
	}
	return append([]string{}, sets.List(all)...) // never nil, so that JSON shows an empty list
}
