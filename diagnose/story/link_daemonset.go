package story

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// linkDaemonSets explains a DaemonSet's trouble only if each node that has it has a cause.
// It goes under the cause that accounts for the most of them.
func (l *linker) linkDaemonSets() {
	for _, symptom := range l.items {
		object := cmp.Or(symptom.About, symptom.Object)
		aboutNodes := symptom.Object.Kind == watch.KindNode || symptom.Members != nil || symptom.summary
		if aboutNodes || symptom.Shows == 0 && symptom.Blames == nil {
			continue
		}
		unexplained := sets.New(symptom.Nodes...)
		var best *item
		most := -1
		for _, c := range l.on[object] {
			if !explains(c, symptom) || !overlap(c, symptom, 0) {
				continue
			}
			shared := l.sharedNodes(c, symptom)
			if len(shared) == 0 && len(symptom.Nodes) > 0 {
				continue
			}
			unexplained.Delete(shared...)
			if len(shared) > most || len(shared) == most && nearer(c, best) {
				best, most = c, len(shared)
			}
		}
		counts := map[*item]int{}
		for _, node := range symptom.Blames {
			if c := l.troubleOn(node, symptom); c != nil && unexplained.Has(node) {
				unexplained.Delete(node)
				counts[c]++
				if counts[c] > most {
					best, most = c, counts[c]
				}
			}
		}
		if len(symptom.Nodes) > 1 && best != nil && best.parent != nil && best.parent.summary {
			best = best.parent
		}
		if unexplained.Len() == 0 {
			symptom.parent = best
		}
	}
}

// sharedNodes lists the symptom's nodes that the cause was on at the time. One that names no nodes is on them all.
func (l *linker) sharedNodes(c, symptom *item) []string {
	if len(c.Nodes) == 0 {
		return symptom.Nodes
	}
	causeOn, symptomOn := c.spans(), symptom.spans()
	return slices.DeleteFunc(slices.Clone(symptom.Nodes), func(node string) bool {
		cause, was := causeOn[node]
		from, to := symptomOn[node].From, cmp.Or(symptomOn[node].To, symptom.Until, l.view.Now)
		if c.Active() && symptom.Active() {
			from = to // what goes on now needs a cause that is there now
		}
		return !was || cause.From.Sub(to) > betweenPods || from.Sub(cmp.Or(cause.To, c.Until, from)) > betweenPods
	})
}

// betweenPods is how long a DaemonSet's trouble still counts on a node that it has left.
const betweenPods = 30 * time.Second

// spans gives the time for which it was on each node.
func (it *item) spans() map[string]rule.Span {
	if it.Spans != nil {
		return it.Spans
	}
	spans := make(map[string]rule.Span, len(it.Nodes))
	for _, node := range it.Nodes {
		spans[node] = rule.Span{From: it.Since}
	}
	return spans
}

// troubleOn returns the story of whatever keeps pods from running on the node at the symptom's time, or nil.
func (l *linker) troubleOn(node string, symptom *item) *item {
	const harmsPods = effect.Down | effect.LateHeartbeat | effect.MemoryPressure | effect.DiskPressure | effect.PIDPressure
	var worst *item
	for _, it := range l.on[watch.NodeRef(node)] {
		fits := it.Object.Kind == watch.KindNode && it.Shows.Any(harmsPods) && it.Severity != finding.Info &&
			overlap(it, symptom, 0)
		if fits && !descends(it, symptom) && (worst == nil || it.Severity.Rank() >= worst.Severity.Rank()) {
			worst = it
		}
	}
	if worst != nil {
		return worst.root()
	}
	// The history may have dropped the node's own share of a common outage.
	for _, it := range l.on[finding.Cluster] {
		if it.Members[node] != 0 && !it.dropped && overlap(it, symptom, 0) {
			return it.root()
		}
	}
	return nil
}
