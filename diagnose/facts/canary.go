package facts

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Trial is a DaemonSet's pods, by whether they have its present template. While its rollout is paused, those that do
// are its canaries.
type Trial struct{ Canaries, Rest []Tried }

// A Tried is one daemon pod, and how it and its node fare.
type Tried struct {
	Pod  *watch.Pod
	Node *watch.NodeRecord
	// PodTrouble and NodeTrouble are empty if all is well, or the pod is only starting.
	PodTrouble, NodeTrouble string
}

// Trouble says what is wrong, or is empty.
func (t Tried) Trouble() string {
	if t.NodeTrouble != "" {
		return "the node " + t.NodeTrouble
	}
	return t.PodTrouble
}

// TrialOf sorts the DaemonSet's pods, each part by node.
func TrialOf(v *View, t *placement.Table) Trial {
	var trial Trial
	for _, p := range t.PodsByNode() {
		n := v.RegisteredNode(p.Node)
		if n == nil {
			continue
		}
		tried := Tried{Pod: p, Node: n, PodTrouble: PodTrouble(v, t, p), NodeTrouble: nodeTrouble(v, n)}
		if t.Outdated(p) {
			trial.Rest = append(trial.Rest, tried)
		} else {
			trial.Canaries = append(trial.Canaries, tried)
		}
	}
	byNode := func(a, b Tried) int { return strings.Compare(a.Node.Name, b.Node.Name) }
	slices.SortFunc(trial.Canaries, byNode)
	slices.SortFunc(trial.Rest, byNode)
	return trial
}

// PodTrouble says what is wrong with a daemon pod, from its first failed exit on. It is empty if nothing is.
func PodTrouble(v *View, t *placement.Table, p *watch.Pod) string {
	if c := workload.FailedLately(p, v.Now); c != nil {
		return c.DescribeExit()
	}
	if p.Ready || p.Deleting {
		return ""
	}
	row := t.Row(p.Node)
	isStarting := row.State == placement.Starting && !workload.PodFails(p, v.Now)
	if isStarting || !row.State.Trouble() || row.State == placement.NodeDown {
		return ""
	}
	return row.Reason
}

// nodeTrouble completes a sentence that begins with the node.
func nodeTrouble(v *View, n *watch.NodeRecord) string {
	ready := n.Node.Condition("Ready")
	switch {
	case n.Readiness() == watch.NotReady:
		return "is NotReady: " + words.Gist(ready.Message)
	case IsDown(v, n):
		return "sends no heartbeat"
	case PodsFailingOn(v, n.Name) != nil:
		return "is Ready, but its pods fail"
	}
	for _, c := range n.Node.Conditions {
		if c.Status == "True" && strings.HasSuffix(c.Type, "Pressure") {
			return "has " + c.Type
		}
	}
	return ""
}

// NewErrors lists the kinds of error that the node's log has had only since that time, the most frequent first.
func NewErrors(n *watch.NodeRecord, since time.Time) []*watch.Signal {
	if n.Log == nil {
		return nil
	}
	fresh := Filter(n.Log.Signals, func(s *watch.Signal) bool { return s.First.After(since) })
	slices.SortStableFunc(fresh, func(a, b *watch.Signal) int { return b.Count - a.Count })
	return fresh
}
