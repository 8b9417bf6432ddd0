package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// podFailurePatience is how long pods may fail before that is a finding. A plugin may need a minute to get more addresses.
const podFailurePatience = 2 * time.Minute

// A FailingPods is the pods that fail alike on one node.
type FailingPods struct {
	Step PodStep
	// Failures begin with the earliest.
	Failures []PodFailure
	// Cause is the template of what they all say, if they agree.
	Cause string
	// Known is the row for that, if it is about the node, and Details what its pattern found.
	Known   *catalog.Row
	Details []string
	// Workloads counts theirs, with a Deployment's ReplicaSets as one.
	Workloads int
	// Witnesses are ready pods of those workloads on nodes that have no such failures, one for each.
	Witnesses []*watch.Pod
}

// Since is when the first began to fail.
func (g *FailingPods) Since() time.Time { return g.Failures[0].Since }

// Has reports whether a pod of that workload is among them. The group may be nil.
func (g *FailingPods) Has(workload watch.Ref) bool {
	return g != nil && slices.ContainsFunc(g.Failures, func(f PodFailure) bool { return f.Pod.Workload() == workload })
}

// Stopped reports whether most of them are being stopped, and do not crash. The group may be nil.
func (g *FailingPods) Stopped() bool {
	if g == nil || g.Workloads < 2 {
		return false
	}
	stopped := slices.DeleteFunc(slices.Clone(g.Failures), func(f PodFailure) bool { return !f.Stopped })
	return len(stopped)*2 > len(g.Failures)
}

type failingPodsByNode map[string]*FailingPods

// PodsFailingOn returns the failures for which the node is to blame, or nil. Of several groups it takes the earliest step's.
func PodsFailingOn(v *View, node string) *FailingPods { return Once(v, blameNodes)[node] }

func blameNodes(v *View) failingPodsByNode {
	if v.Loading(watch.Pods) { // any pod elsewhere may clear a node
		return nil
	}
	suspects := map[string][]*FailingPods{}
	for n := range v.Registered() {
		settled := v.Age(n.Since()) >= podFailurePatience && v.Age(n.Node.Created) >= JoinPatience
		if n.Unready > 0 && settled && !IsDown(v, n) && (n.Leaving() == "" || n.OnlyCordoned()) {
			if groups := groupFailures(v, n); len(groups) > 0 {
				suspects[n.Name] = groups
			}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	findWitnesses(v, suspects)
	blamed := failingPodsByNode{}
	for node, groups := range suspects {
		if i := slices.IndexFunc(groups, func(g *FailingPods) bool { return g.blames(v, v.Node(node)) }); i >= 0 {
			blamed[node] = groups[i]
		}
	}
	return blamed
}

// groupFailures groups a node's failures that have lasted, in the order of their steps and then by size.
func groupFailures(v *View, n *watch.NodeRecord) (groups []*FailingPods) {
	var byStep [StepProbe + 1][]PodFailure
	for _, p := range n.Pods {
		if f, fails := PodFailureOf(v, p); fails {
			byStep[f.Step] = append(byStep[f.Step], f)
		}
	}
	for step, failures := range byStep {
		if PodStep(step) >= StepRun && len(failures) < 2 {
			continue // the commonest case by far, and one that shows nothing
		}
		slices.SortFunc(failures, func(a, b PodFailure) int {
			return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Pod.Name, b.Pod.Name))
		})
		groups = append(groups, splitByCause(PodStep(step), failures)...)
	}
	return slices.DeleteFunc(groups, func(g *FailingPods) bool { return !g.lasts(v) })
}

// splitByCause parts one step's failures by what they say. Applications word their own, so those stay together.
func splitByCause(step PodStep, failures []PodFailure) (groups []*FailingPods) {
	for _, f := range failures {
		var cause string
		if step != StepRun && step != StepProbe {
			cause = words.CauseTemplate(f.Said)
		}
		i := slices.IndexFunc(groups, func(g *FailingPods) bool { return g.Cause == cause })
		if i < 0 {
			i, groups = len(groups), append(groups, &FailingPods{Step: step, Cause: cause})
		}
		g := groups[i]
		if !slices.ContainsFunc(g.Failures, func(other PodFailure) bool { return workloadFamily(other.Pod) == workloadFamily(f.Pod) }) {
			g.Workloads++
		}
		g.Failures = append(g.Failures, f)
	}
	for _, g := range groups {
		if row, details := catalog.Match(g.Failures[0].Said, false); row != nil && step < StepRun &&
			(row.Part == catalog.Sandbox || row.Part == catalog.Resource || row.Part == catalog.Runtime) {
			g.Known, g.Details = row, details
		}
	}
	slices.SortStableFunc(groups, func(a, b *FailingPods) int { return b.Workloads - a.Workloads })
	return groups
}

// workloadFamily is a pod's workload, without the suffix that tells a Deployment's ReplicaSets or a CronJob's Jobs apart.
func workloadFamily(p *watch.Pod) watch.Ref {
	ref := p.Workload()
	if i := strings.LastIndexByte(ref.Name, '-'); i > 0 && len(ref.Name)-i > 5 &&
		(ref.Kind == "ReplicaSet" || ref.Kind == "Job") {
		ref.Name = ref.Name[:i]
	}
	return ref
}

func (g *FailingPods) lasts(v *View) bool {
	if g.Step != StepAdmit {
		return v.Age(g.Since()) >= podFailurePatience
	}
	// A rejected pod stays as it is, so only new ones show that this goes on. A restart rejects a batch once.
	last := g.Failures[len(g.Failures)-1].Since
	return len(g.Failures) >= 3 && last.Sub(g.Since()) >= 10*time.Second && v.Age(last) < JoinPatience
}

// findWitnesses looks at every pod, which is why it is done once, and only if there are suspects.
func findWitnesses(v *View, suspects map[string][]*FailingPods) {
	type trial struct {
		workload watch.Ref
		step     PodStep
	}
	steps, witness := map[string][]PodStep{}, map[trial]*watch.Pod{}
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
				suspect := slices.ContainsFunc(suspects[n.Name], func(g *FailingPods) bool { return g.Step == step })
				if steadilyReady(v, p) && !suspect && (witness[t] == nil || p.Created.After(witness[t].Created)) {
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

// steadilyReady reports whether the pod is ready, and not merely between two crashes.
func steadilyReady(v *View, p *watch.Pod) bool {
	return p.Ready && !slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		return v.Age(c.ExitedAt) < eventFreshness
	})
}

// blames reports whether the failures are the node's. The later the step, the likelier it is that they are the
// applications' own, and the more it takes.
func (g *FailingPods) blames(v *View, n *watch.NodeRecord) bool {
	several, witnesses := g.Workloads > 1, len(g.Witnesses)
	known := g.Known != nil && (!g.Known.Mild || several || witnesses > 0 || g.Step == StepMount)
	if !several && g.Failures[0].Pod.OwnerKind == watch.KindDaemonSet {
		return known && g.Step <= StepNetwork // otherwise the DaemonSet's own finding says as much
	}
	switch g.Step {
	case StepNetwork:
		return known || several || witnesses > 0 || !startedSince(n, g.Since()) && !failsElsewhere(v, g)
	case StepAdmit, StepSandbox:
		return known || several || witnesses > 0
	case StepCreate: // two applications can make the same mistake, but then they make it on every node
		return known || witnesses > 0 || g.Workloads > 2 && !startedSince(n, g.Since()) || several && !failsElsewhere(v, g)
	case StepMount:
		return known || several && (witnesses > 0 || !failsElsewhere(v, g))
	case StepStop:
		return several || g.Failures[0].Said != "" && v.Age(g.Since()) > LeavePatience
	case StepPull, StepStart:
		return known || several && witnesses > 0
	}
	if g.Stopped() && (witnesses >= 2 || g.Workloads >= 3 && slices.ContainsFunc(g.Failures, ofSystem)) {
		return true
	}
	return witnesses >= 3 || witnesses == 2 && g.Workloads*2 > workloadsOn(n)
}

// ofSystem reports whether a daemon or a static pod is being stopped. Those do not end by a mistake in their command.
func ofSystem(f PodFailure) bool { return f.Stopped && !f.Pod.Drainable() }

// startedSince reports whether a newer pod has got its network on the node.
func startedSince(n *watch.NodeRecord, since time.Time) bool {
	return slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool {
		return p.Ready && !p.HostNetwork && p.Created.After(since)
	})
}

// failsElsewhere reports whether the group's first workload waits on another node too.
func failsElsewhere(v *View, g *FailingPods) bool {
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
			all[workloadFamily(p)] = true
		}
	}
	return len(all)
}
