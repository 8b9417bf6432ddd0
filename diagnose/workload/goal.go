package workload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Goal is how many ready pods some workloads must have, once their pods have left a node.
type Goal struct {
	Ready map[watch.Ref]int
	// leaving are the pods that leave. They never count toward the goal.
	leaving []*watch.Pod
}

// GoalAfterLosses returns the goal to reach after the pods of the given losses are deleted.
func GoalAfterLosses(losses []Loss) Goal {
	g := Goal{Ready: map[watch.Ref]int{}}
	for _, l := range losses {
		// A workload that did not work before its node went silent is not expected to recover.
		worked := slices.ContainsFunc(l.Pods, func(p *watch.Pod) bool { return p.Ready || p.ContainersReady })
		if IsLongRunning(l.Pods[0]) && worked {
			g.Ready[l.Workload] = l.Ready + l.missing() // missing counts the lost pods with no ready replacement.
			g.leaving = append(g.leaving, l.Pods...)
		}
	}
	return g
}

// GoalAfterMove returns the goal that each workload has as many ready pods after the given pods have left as before.
// A pod that is unready only because its node is, or because it is still starting, must get a ready replacement too.
func GoalAfterMove(s *watch.Snapshot, pods []*watch.Pod) Goal {
	g := Goal{Ready: map[watch.Ref]int{}}
	for _, p := range pods {
		expectedReady := p.Ready || p.MarkedUnready() || Starting(s, p)
		if expectedReady && !p.Deleting && IsLongRunning(p) {
			g.leaving = append(g.leaving, p)
		}
	}
	for owner, r := range CountReplicas(s, g.leaving) {
		g.Ready[owner] = r.Ready
	}
	for _, p := range g.leaving {
		n := s.Node(p.Node)
		onSilentNode := n != nil && n.Readiness() == watch.Unknown
		if !p.Ready || onSilentNode { // the census did not count the pod as ready
			g.Ready[OfPod(p)]++
		}
	}
	return g
}

// Staying returns the goal for when the pods on those nodes stay after all.
func (g Goal) Staying(nodes []string) Goal {
	stays := func(p *watch.Pod) bool { return slices.Contains(nodes, p.Node) }
	g.leaving = slices.DeleteFunc(slices.Clone(g.leaving), stays)
	return g
}

// Starting reports whether the pod is new, and shows no sign that it will not become ready.
func Starting(s *watch.Snapshot, p *watch.Pod) bool {
	const usualStart = 5 * time.Minute
	return !p.Ended() && p.FailingContainer() == nil && s.Now.Sub(p.Created) < usualStart
}

// A Shortfall is a workload that has not reached its goal.
type Shortfall struct {
	Workload watch.Ref
	Replicas
	Text string
}

// Shortfalls lists the workloads that have not reached the goal, by name.
func (g Goal) Shortfalls(s *watch.Snapshot) (short []Shortfall) {
	census := CountReplicas(s, g.leaving)
	// A leaving pod that is still ready is in the census, and must be taken out again.
	for _, old := range g.leaving {
		n := s.Node(old.Node)
		counted := n != nil && n.Readiness() != watch.Unknown && slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool {
			return p.UID == old.UID && p.Ready && !p.Deleting
		})
		if counted {
			r := census[OfPod(old)]
			r.Ready--
			census[OfPod(old)] = r
		}
	}
	for owner, r := range census {
		if r.Ready >= g.Ready[owner] {
			continue
		}
		text := fmt.Sprintf("%s has %d of %d ready", KindAndName(owner), r.Ready, g.Ready[owner])
		if r.Newest != nil { // This is the youngest unready pod.
			text += " (" + WhyUnready(s, r.Newest) + ")"
		} else if why := g.whyNotCreated(s, owner); why != "" {
			text += " (" + why + ")"
		}
		short = append(short, Shortfall{owner, r, text})
	}
	slices.SortFunc(short, func(a, b Shortfall) int { return strings.Compare(a.Text, b.Text) })
	return short
}

// whyNotCreated quotes the latest complaint of the workload's controller that it cannot create a pod.
func (g Goal) whyNotCreated(s *watch.Snapshot, owner watch.Ref) string {
	for _, signal := range slices.Backward(s.Signals) {
		if signal.Reason != "FailedCreate" {
			continue
		}
		createdBy := func(p *watch.Pod) bool { return OfPod(p) == owner && p.Workload() == signal.Object }
		if slices.ContainsFunc(g.leaving, createdBy) {
			return words.Clip(signal.Template, 200)
		}
	}
	return ""
}

// Reached reports whether every workload has reached the goal, with a clause that describes the progress.
func (g Goal) Reached(s *watch.Snapshot) (bool, string) {
	var texts []string
	for _, short := range g.Shortfalls(s) {
		texts = append(texts, short.Text)
	}
	if len(texts) > 0 {
		return false, words.List(texts, 2)
	}
	for owner := range g.Ready {
		texts = append(texts, KindAndName(owner))
	}
	if len(texts) == 0 {
		return true, "no workload waits for a pod"
	}
	slices.Sort(texts)
	return true, words.List(texts, 2) + words.Plural(len(texts), " is", " are") + " ready again"
}
