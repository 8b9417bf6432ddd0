package failing

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/facts/outage"
	"kubevitals/internal/logline"
	"kubevitals/internal/messages"
	"kubevitals/watch"
)

// patience is how long pods may fail before that is a finding. A plugin may need a minute to get more addresses.
const patience = 2 * time.Minute

// A Group is the pods that fail alike on one node.
type Group struct {
	Step Step
	// Failures begin with the earliest.
	Failures []Failure
	// Cause is the template of what they all say, if they agree.
	Cause string
	// Known is the row for that, if it is about the node, and Details what its pattern found.
	Known   *messages.Row
	Details []string
	// Workloads counts theirs, with a Deployment's ReplicaSets as one.
	Workloads int
	// Witnesses are ready pods of those workloads on nodes that have no such failures, one for each.
	Witnesses []*watch.Pod
}

// Since is when the first began to fail.
func (g *Group) Since() time.Time { return g.Failures[0].Since }

// Has reports whether a pod of that workload is among them. The group may be nil.
func (g *Group) Has(workload watch.Ref) bool {
	return g != nil && slices.ContainsFunc(g.Failures, func(f Failure) bool { return f.Pod.Workload() == workload })
}

// Stopped reports whether most of them are being stopped, and do not crash. The group may be nil.
func (g *Group) Stopped() bool {
	if g == nil || g.Workloads < 2 {
		return false
	}
	stopped := slices.DeleteFunc(slices.Clone(g.Failures), func(f Failure) bool { return !f.Stopped })
	return len(stopped)*2 > len(g.Failures)
}

type verdicts map[string]*Group

// On returns the failures for which the node is to blame, or nil. Of several groups it takes the earliest step's.
func On(v *facts.View, node string) *Group { return facts.Once(v, judge)[node] }

func judge(v *facts.View) verdicts {
	if v.Loading(watch.Pods) { // any pod elsewhere may clear a node
		return nil
	}
	suspects := map[string][]*Group{}
	for n := range v.Registered() {
		settled := v.Age(n.Since()) >= patience && v.Age(n.Node.Created) >= facts.JoinPatience
		if n.Unready > 0 && settled && !outage.Down(v, n) && (n.Leaving() == "" || n.OnlyCordoned()) {
			if groups := gather(v, n); len(groups) > 0 {
				suspects[n.Name] = groups
			}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	findWitnesses(v, suspects)
	blamed := verdicts{}
	for node, groups := range suspects {
		if i := slices.IndexFunc(groups, func(g *Group) bool { return g.blames(v, v.Node(node)) }); i >= 0 {
			blamed[node] = groups[i]
		}
	}
	return blamed
}

// gather groups a node's failures that have lasted, in the order of their steps and then by size.
func gather(v *facts.View, n *watch.NodeRecord) (groups []*Group) {
	var byStep [Probe + 1][]Failure
	for _, p := range n.Pods {
		if f, fails := Of(v, p); fails {
			byStep[f.Step] = append(byStep[f.Step], f)
		}
	}
	for step, failures := range byStep {
		if Step(step) >= Run && len(failures) < 2 {
			continue // the commonest case by far, and one that shows nothing
		}
		slices.SortFunc(failures, func(a, b Failure) int {
			return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Pod.Name, b.Pod.Name))
		})
		groups = append(groups, split(Step(step), failures)...)
	}
	return slices.DeleteFunc(groups, func(g *Group) bool { return !g.lasts(v) })
}

// split parts one step's failures by what they say. Applications word their own, so those stay together.
func split(step Step, failures []Failure) (groups []*Group) {
	for _, f := range failures {
		var cause string
		if step != Run && step != Probe {
			cause = logline.Cause(f.Said)
		}
		i := slices.IndexFunc(groups, func(g *Group) bool { return g.Cause == cause })
		if i < 0 {
			i, groups = len(groups), append(groups, &Group{Step: step, Cause: cause})
		}
		g := groups[i]
		if !slices.ContainsFunc(g.Failures, func(other Failure) bool { return family(other.Pod) == family(f.Pod) }) {
			g.Workloads++
		}
		g.Failures = append(g.Failures, f)
	}
	for _, g := range groups {
		if row, details := messages.Match(g.Failures[0].Said, false); row != nil && step < Run &&
			(row.Part == messages.Sandbox || row.Part == messages.Resource || row.Part == messages.Runtime) {
			g.Known, g.Details = row, details
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return b.Workloads - a.Workloads })
	return groups
}

// family is a pod's workload, without the suffix that tells a Deployment's ReplicaSets or a CronJob's Jobs apart.
func family(p *watch.Pod) watch.Ref {
	ref := p.Workload()
	if i := strings.LastIndexByte(ref.Name, '-'); i > 0 && len(ref.Name)-i > 5 &&
		(ref.Kind == "ReplicaSet" || ref.Kind == "Job") {
		ref.Name = ref.Name[:i]
	}
	return ref
}

func (g *Group) lasts(v *facts.View) bool {
	if g.Step != Admit {
		return v.Age(g.Since()) >= patience
	}
	// A rejected pod stays as it is, so only new ones show that this goes on. A restart rejects a batch once.
	last := g.Failures[len(g.Failures)-1].Since
	return len(g.Failures) >= 3 && last.Sub(g.Since()) >= 10*time.Second && v.Age(last) < facts.JoinPatience
}

// findWitnesses looks at every pod, which is why it is done once, and only if there are suspects.
func findWitnesses(v *facts.View, suspects map[string][]*Group) {
	type trial struct {
		workload watch.Ref
		step     Step
	}
	steps, witness := map[string][]Step{}, map[trial]*watch.Pod{}
	for _, groups := range suspects {
		for _, g := range groups {
			for _, f := range g.Failures {
				if owner := f.Pod.OwnerName; owner != "" && !slices.Contains(steps[owner], g.Step) {
					steps[owner] = append(steps[owner], g.Step)
				}
			}
		}
	}
	for n := range v.Registered() {
		for _, p := range n.Pods {
			for _, step := range steps[p.OwnerName] {
				t := trial{p.Workload(), step}
				suspect := slices.ContainsFunc(suspects[n.Name], func(g *Group) bool { return g.Step == step })
				if steady(v, p) && !suspect && (witness[t] == nil || p.Created.After(witness[t].Created)) {
					witness[t] = p
				}
			}
		}
	}
	for _, groups := range suspects {
		for _, g := range groups {
			for _, f := range g.Failures {
				p := witness[trial{f.Pod.Workload(), g.Step}]
				if p != nil && p.Template == f.Pod.Template && !slices.Contains(g.Witnesses, p) {
					g.Witnesses = append(g.Witnesses, p)
				}
			}
		}
	}
}

// steady reports whether the pod is ready, and not merely between two crashes.
func steady(v *facts.View, p *watch.Pod) bool {
	return p.Ready && !slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		return v.Age(c.ExitedAt) < fresh
	})
}

// blames reports whether the failures are the node's. The later the step, the likelier it is that they are the
// applications' own, and the more it takes.
func (g *Group) blames(v *facts.View, n *watch.NodeRecord) bool {
	several, witnesses := g.Workloads > 1, len(g.Witnesses)
	known := g.Known != nil && (!g.Known.Mild || several || witnesses > 0 || g.Step == Mount)
	if !several && g.Failures[0].Pod.OwnerKind == watch.KindDaemonSet {
		return known && g.Step <= Network // otherwise the DaemonSet's own finding says as much
	}
	switch g.Step {
	case Network:
		return known || several || witnesses > 0 || !startedSince(n, g.Since()) && !failsElsewhere(v, g)
	case Admit, Sandbox:
		return known || several || witnesses > 0
	case Create: // two applications can make the same mistake, but then they make it on every node
		return known || witnesses > 0 || g.Workloads > 2 && !startedSince(n, g.Since()) || several && !failsElsewhere(v, g)
	case Mount:
		return known || several && (witnesses > 0 || !failsElsewhere(v, g))
	case Stop:
		return several || g.Failures[0].Said != "" && v.Age(g.Since()) > facts.LeavePatience
	case Pull, Start:
		return known || several && witnesses > 0
	}
	if g.Stopped() && (witnesses >= 2 || g.Workloads >= 3 && slices.ContainsFunc(g.Failures, ofSystem)) {
		return true
	}
	return witnesses >= 3 || witnesses == 2 && g.Workloads*2 > workloadsOn(n)
}

// ofSystem reports whether a daemon or a static pod is being stopped. Those do not end by a mistake in their command.
func ofSystem(f Failure) bool { return f.Stopped && !f.Pod.Drainable() }

// startedSince reports whether a newer pod has got its network on the node.
func startedSince(n *watch.NodeRecord, since time.Time) bool {
	return slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool {
		return p.Ready && !p.HostNetwork && p.Created.After(since)
	})
}

// failsElsewhere reports whether the group's first workload waits on another node too.
func failsElsewhere(v *facts.View, g *Group) bool {
	first := g.Failures[0].Pod
	for n := range v.Registered() {
		if n.Unready > 0 && n.Name != first.Node && slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool {
			return !p.Ready && p.Workload() == first.Workload()
		}) {
			return true
		}
	}
	return false
}

// workloadsOn counts those that run in the node's pod network.
func workloadsOn(n *watch.NodeRecord) int {
	all := map[watch.Ref]bool{}
	for _, p := range n.Pods {
		if !p.HostNetwork && !p.Ended() {
			all[family(p)] = true
		}
	}
	return len(all)
}
