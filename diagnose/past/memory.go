// Package past turns what is remembered of the time before we came into observations that the rules can judge.
//
// The cluster's events and conditions, a metrics server and a node's journal each tell of troubles: stretches of time
// in which something was wrong with a node. Accounts of the same trouble are merged, and planned downtime is left out.
// Troubles that belong together make a [Scene], whose script is the observations that watching would have given.
// Package diagnose plays each script to an engine of its own, and the scene then marks the findings as remembered.
//
// Nothing is made up. Where only one end of a trouble is on record, its finding says so.
package past

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// eventsKept is for how long an API server keeps events, unless it is told otherwise.
const eventsKept = time.Hour

// A Memory is what the cluster remembered when we came. It is taken once, since later changes overwrite it: a node's
// next outage replaces the time of its last, and the pods that outlived an outage are deleted.
type Memory struct {
	// Arrived is when we came, and so where the past ends.
	Arrived time.Time
	// From is how far back the cluster's events reach.
	From time.Time

	troubles map[string][]trouble
	// records holds the nodes that had unplanned trouble, as they were when we came.
	records  map[string]*watch.NodeRecord
	failures []daemonFailure
}

// Remember takes the cluster's own memory from the first snapshot that has loaded.
func Remember(s *watch.Snapshot) *Memory {
	m := &Memory{
		Arrived: s.Resumed, From: s.Resumed, troubles: map[string][]trouble{}, records: map[string]*watch.NodeRecord{},
	}
	podWarnings := podWarningsByNode(s)
	for _, n := range s.Nodes {
		if n.FromTableRow() {
			continue
		}
		if n.IsRegistered() && s.HasData(watch.Events) {
			m.From = facts.Earliest(m.From, facts.Latest(n.Node.Created, m.Arrived.Add(-eventsKept)))
		}
		if troubles := clusterTroubles(n, podWarnings[n.Name], m.span()); len(troubles) > 0 {
			m.troubles[n.Name] = troubles
		}
	}
	judgeReturns(s, m.troubles)
	for name, troubles := range m.troubles {
		if slices.ContainsFunc(troubles, func(t trouble) bool { return !t.isExcused() }) {
			m.records[name] = s.Node(name)
		}
	}
	m.failures = daemonFailures(s, m.span())
	return m
}

// span is the time that counts as the past.
func (m *Memory) span() watch.Span {
	return watch.Span{From: m.Arrived.Add(-watch.MaxLookBack), To: m.Arrived}
}

// Scenes returns the scenes of the past, the latest first, and reports whether older ones had to be left out. The
// snapshot adds what other witnesses have told since we came.
func (m *Memory) Scenes(s *watch.Snapshot) (scenes []*Scene, cut bool) {
	const maxScenes = 300
	byNode := map[string][]trouble{}
	for _, n := range s.Nodes {
		if troubles := m.troublesOf(s, n); len(troubles) > 0 {
			byNode[n.Name] = troubles
		}
	}
	var all []trouble
	for _, name := range slices.Sorted(maps.Keys(byNode)) {
		all = append(all, byNode[name]...)
	}
	for _, group := range groupTroubles(all) {
		scenes = append(scenes, m.nodeScene(s, group))
	}
	for _, f := range m.failures {
		scenes = append(scenes, daemonScene(s, f))
	}
	// Scenes of mere signs are often about nothing, so they are the first to go.
	slices.SortStableFunc(scenes, func(a, b *Scene) int {
		return cmp.Or(words.CompareBool(a.isFaint(), b.isFaint()), b.To.Compare(a.To))
	})
	cut = len(scenes) > maxScenes && !scenes[maxScenes].isFaint()
	return facts.First(scenes, maxScenes), cut
}

// troublesOf merges all accounts of a node's troubles, and returns those that were over before we came and that
// nothing excuses.
func (m *Memory) troublesOf(s *watch.Snapshot, n *watch.NodeRecord) []trouble {
	if len(m.troubles[n.Name]) == 0 && len(n.Spells) == 0 && len(n.Recollections) == 0 {
		return nil
	}
	troubles := withMetrics(s, n, m.troubles[n.Name])
	troubles = withRecollections(s, n, troubles)
	slices.SortStableFunc(troubles, func(a, b trouble) int { return a.From.Compare(b.From) })
	return slices.DeleteFunc(absorbSigns(troubles), func(t trouble) bool {
		return t.isExcused() || m.mayGoOn(t) || !m.span().Contains(t.To)
	})
}

// mayGoOn reports whether the trouble may be the start of a present one, which the live rules have.
func (m *Memory) mayGoOn(t trouble) bool {
	if !t.isSign() {
		return t.ongoing
	}
	if slices.Contains(t.sources, watch.FromMetrics) { // A later scrape shows that it is over.
		return m.Arrived.Sub(t.To) < t.resolution
	}
	return m.Arrived.Sub(t.To) < facts.LeadTime
}

// recordOf returns the node as it was when we came, if that was kept, and else as it is now.
func (m *Memory) recordOf(s *watch.Snapshot, name string) *watch.NodeRecord {
	if n := m.records[name]; n != nil {
		return n
	}
	return s.Node(name)
}
