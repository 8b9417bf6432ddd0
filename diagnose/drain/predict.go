package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/scheduler"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// Predict forecasts the removal, node by node.
func Predict(s *watch.Snapshot, r Removal) *Forecast {
	pods := r.All(s)
	f := &forecaster{
		Snapshot: s, removal: r, census: workload.Count(s, pods), cluster: scheduler.New(s, r.Volumes),
		plays: scheduler.PlaysFor(len(pods)), forecast: &Forecast{Nodes: []Node{}}, harm: newHarm(),
	}
	if r.Quick {
		f.plays = 1
	}
	if r.Evicts {
		f.budgets = workload.BudgetsOf(s)
	}
	if r.Apart {
		for _, node := range r.Nodes {
			f.together([]string{node})
		}
	} else {
		f.together(r.Nodes)
	}
	f.forecast.Dangers = f.harm.dangers()
	f.forecast.Doubts = f.doubts(pods)
	f.forecast.Unchecked = f.unchecked(pods)
	f.forecast.Blind = len(f.forecast.Unchecked) > 0
	return f.forecast
}

type forecaster struct {
	*watch.Snapshot
	removal Removal
	census  workload.Census
	budgets workload.Budgets
	cluster *scheduler.Cluster
	plays   int
	// statefulSets holds the pods of each, once one is asked for.
	statefulSets map[watch.Ref][]*watch.Pod

	forecast *Forecast
	harm     *harm

	// The rest is for one set of nodes that lose their pods together.
	placed scheduler.Result
	// spent counts, for each budget, the healthy pods that have left and will not be back.
	spent map[watch.Ref]int
	// gone counts the same for each workload, and returning its pods whose successors start.
	gone, returning map[watch.Ref]int
}

// together forecasts nodes that are out of service at the same time.
func (f *forecaster) together(nodes []string) {
	move := scheduler.Move{Plays: f.plays, Paceable: f.removal.Drains}
	if !f.removal.StayOpen {
		move.Closed = nodes
	}
	leaving := make([][]*watch.Pod, len(nodes))
	for i, node := range nodes {
		leaving[i] = f.removal.On(f.Snapshot, node)
		move.Batches = append(move.Batches, slices.DeleteFunc(slices.Clone(leaving[i]), func(p *watch.Pod) bool {
			return !HasSuccessor(p)
		}))
	}
	f.placed = f.cluster.Try(move)
	f.spent = map[watch.Ref]int{}
	f.gone = map[watch.Ref]int{}
	f.returning = map[watch.Ref]int{}
	for i, node := range nodes {
		n := f.node(node, leaving[i])
		f.forecast.Nodes = append(f.forecast.Nodes, n)
		if !f.removal.Dead.Has(node) {
			f.harm.add(n, leaving[i])
		}
	}
	for owner, gone := range f.gone {
		if gone >= f.census[owner].Ready && f.returning[owner] == 0 {
			f.harm.down.Insert(workload.Name(owner))
		}
	}
	if f.removal.Drains {
		f.harm.quorum = cmp.Or(f.harm.quorum, quorumLoss(f.Snapshot, nodes))
	}
}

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
			if note, stuck = f.neverStops(record, p); stuck {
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
		f.count(&n, p, pods, returns)
		switch owner := workload.Of(p); {
		case returns:
			f.returning[owner]++
		case p.Ready && workload.Serves(p) && record.Readiness() != watch.Unknown:
			f.gone[owner]++
		}
	}
	return n
}

func (n *Node) hold(note Note) {
	n.Held = append(n.Held, note)
	if note.Never {
		n.Outcome = Blocked
	} else if n.Outcome != Blocked {
		n.Outcome = Waits
	}
}

// neverStops tells of a pod that would stay Terminating.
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
		note.Reason, _ = ending(f.Snapshot, n, p)
		note.Never = true
	}
	return note, note.Reason != ""
}

// place reports whether the pod's successor would get a node.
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

// comesBack reports whether the pod's successor would run on the same node, which no cordon keeps it from.
func (f *forecaster) comesBack(node string, p *watch.Pod, fitsNowhereElse bool) bool {
	pinned := f.removal.Owners[p.Workload()].Node == node
	returns := pinned || fitsNowhereElse && p.Demands().Tolerates(scheduler.Cordon)
	return returns && f.Node(node).Readiness() == watch.Ready
}

// askToEvict follows the budget through the drain: each pod that returns gives back what its eviction took.
func (f *forecaster) askToEvict(n *Node, p *watch.Pod, returns bool) {
	if annotation := p.AsksToStay(f.Now); annotation != "" {
		n.hold(Note{Pod: p.Ref(), Reason: asksToStay(annotation)})
	}
	verdict := f.budgets.Judge(p)
	b := verdict.Budget
	note := Note{Pod: p.Ref(), Reason: verdict.Why, Budget: b.Object.Name}
	switch spent := f.spent[b.Object]; {
	case verdict.Holds():
		note.Never = verdict.Answer >= workload.Never
		n.hold(note)
	case verdict.Answer == workload.Uncovered || !p.Ready:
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

// count notes what removing the pod costs, even if it comes back. Beside are those that leave its node with it.
func (f *forecaster) count(n *Node, p *watch.Pod, beside []*watch.Pod, returns bool) {
	note := func(reason string) { n.Costs = append(n.Costs, Note{Pod: p.Ref(), Reason: reason}) }
	owner, here := workload.Of(p), 0
	for _, other := range beside {
		if other.Ready && !other.Deleting && other.OwnerKind == p.OwnerKind && workload.Of(other) == owner {
			here++
		}
	}
	allAtOnce := func() bool { return here == 1 || f.budgets.Judge(p).Answer == workload.Uncovered }
	switch {
	case p.OwnerKind != "" && !workload.Serves(p):
		note("loses its work so far")
	case returns && workload.Serves(p) && p.Ready && f.census[owner].Ready == here && allAtOnce():
		note("leaves " + workload.Name(owner) + " with no ready pod until a new one starts")
	}
	if kinds := p.LocalData(); len(kinds) > 0 {
		note("loses its " + strings.Join(kinds, " and ") + " data")
	}
	if !f.removal.StayOpen && p.Demands().Tolerates(scheduler.Cordon) {
		note("tolerates a cordon, so its successor may land on the same node")
	}
}

// doubts names what the forecast could not check, and could well keep a successor from running.
func (f *forecaster) doubts(pods []*watch.Pod) []string {
	all := sets.New(f.removal.Unread...)
	for _, p := range pods {
		if HasSuccessor(p) && p.Demands().ClaimsDevices {
			all.Insert("devices that pods get through resource claims")
		}
		if HasSuccessor(p) && f.getsUntriedTemplate(p) {
			all.Insert("the newer template of " + workload.Name(p.Workload()) + ", which no ready pod runs")
		}
	}
	return sets.List(all)
}

// unchecked names what the forecast could not take into account.
func (f *forecaster) unchecked(pods []*watch.Pod) []string {
	all := f.cluster.Unchecked.Insert(f.forecast.Doubts...)
	if status := source.Budgets.Status(f.Snapshot); f.removal.Evicts && len(pods) > 0 &&
		status.State != watch.Live && status.State != watch.Unserved {
		all.Insert("disruption budgets (" + status.Why() + ")")
	}
	for _, p := range pods {
		switch demands := p.Demands(); {
		case !HasSuccessor(p):
		case !p.Whole:
			all.Insert("pods' requests, constraints and local data (they are only in YAML, JSON and newer recordings)")
		case demands.Scheduler != "":
			all.Insert("what the scheduler " + demands.Scheduler + " demands")
		}
	}
	return append([]string{}, sets.List(all)...)
}
