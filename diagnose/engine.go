package diagnose

import (
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/story"
	"kubevitals/watch"
)

// linger bridges the moment between one daemon pod and the next, so findings do not flicker.
const linger = 3 * time.Second

// An Engine diagnoses one cluster's snapshots, in order. The zero value is ready.
type Engine struct {
	view     *facts.View
	tables   map[watch.Ref]*placement.Table
	episodes story.Episodes

	// past is what has ended, linked as of that revision of the episodes.
	past     []*finding.Finding
	revision int
}

// Diagnose runs the rules on s.
func (e *Engine) Diagnose(s *watch.Snapshot) *Diagnosis {
	e.view = e.view.Next(s)
	e.place(e.view)
	candidates := e.judge(e.view)
	e.episodes.Update(s.Now, len(s.Nodes), candidates)
	for _, c := range candidates { // only now is their start settled
		if !c.Carried && c.Severity != finding.Info {
			c.Changes = facts.ChangesBefore(e.view, &c.Finding)
		}
	}

	d := &Diagnosis{
		Snapshot: s, Findings: story.Link(e.view, candidates),
		tables: e.view.Tables, episodes: e.episodes.Copy(), forgot: e.episodes.Forgot,
	}
	if e.revision != e.episodes.Revision {
		e.past, e.revision = nil, e.episodes.Revision
		if e.episodes.Ended > 0 {
			e.past = slices.DeleteFunc(d.history(e.view), (*finding.Finding).Active)
		}
	}
	d.index(e.past)
	return d
}

// place works out where each DaemonSet runs, starting from its last table.
func (e *Engine) place(v *facts.View) {
	early := v.Loading(watch.Pods) && v.Has(watch.Nodes) && v.Has(watch.DaemonSets) && !v.Loading(watch.Namespaces)
	if !usable(v.Snapshot, rule.NeedsPlacement) && v.Covers().AllObjects && !early {
		return
	}
	tables := make(map[watch.Ref]*placement.Table, len(v.DaemonSets))
	for _, d := range v.DaemonSets {
		_, listed := v.PodsAsOf(d.Ref())
		if scope := v.Streams[watch.Pods].Namespace; !listed || scope != "" && scope != d.Namespace {
			continue
		}
		if last := e.tables[d.Ref()]; last != nil {
			tables[d.Ref()] = last.At(v.Snapshot, d)
		} else {
			tables[d.Ref()] = placement.New(v.Snapshot, d)
		}
		if !early || tables[d.Ref()].Whole() {
			v.Tables = append(v.Tables, tables[d.Ref()])
		}
	}
	e.tables = tables
}

// judge runs each rule that has its data. A rule whose data is stale keeps its last findings.
func (e *Engine) judge(v *facts.View) (candidates []*rule.Candidate) {
	cutOff, found := map[*rule.Rule]bool{}, map[string]bool{}
	for _, r := range rule.All() {
		cutOff[r] = stale(v.Snapshot, r)
		if !cutOff[r] && mayJudge(v, r) {
			candidates = append(candidates, r.Run(v)...)
		}
	}
	for _, c := range candidates {
		fixes.Complete(v, c)
		if c.Object.Kind == watch.KindDaemonSet || c.By.Unseen != nil {
			found[c.ID] = true
		}
	}
	return append(candidates, e.episodes.Carry(func(c *rule.Candidate, seen time.Time) bool {
		return cutOff[c.By] || !found[c.ID] && (v.Age(seen) < linger && betweenPods(v, c) || unseen(v, c))
	})...)
}

// unseen reports whether a node's trouble may well go on, though its rule can no longer see it.
func unseen(v *facts.View, c *rule.Candidate) bool {
	n := v.Node(c.Object.Name)
	return c.By.Unseen != nil && c.Severity != finding.Info && n != nil && n.Node != nil && c.By.Unseen(v, n)
}

// betweenPods reports whether a DaemonSet's trouble may only have paused.
// It has ended if a node of it has just recovered.
func betweenPods(v *facts.View, c *rule.Candidate) bool {
	recovered := func(name string) bool {
		n := v.Node(name)
		return n != nil && n.Readiness() == watch.Ready && v.Age(n.Since()) < linger
	}
	return c.Object.Kind == watch.KindDaemonSet && v.DaemonSet(c.Object) != nil &&
		!slices.ContainsFunc(c.Blames, recovered)
}

// mayJudge reports whether the rule has all that it needs, or can tell for itself which objects it has all of.
func mayJudge(v *facts.View, r *rule.Rule) bool {
	switch ofDaemonSets := r.Object == watch.KindDaemonSet; {
	case slices.ContainsFunc(r.Awaits, v.Loading):
		return false
	case ofDaemonSets && !v.Covers().AllObjects:
		return true
	case v.Loading(watch.Pods) && (r.Early || ofDaemonSets && len(v.Tables) > 0):
		return !slices.ContainsFunc(r.Needs, func(s watch.Stream) bool { return s != watch.Pods && !v.Has(s) })
	}
	return usable(v.Snapshot, r.Needs)
}

func usable(s *watch.Snapshot, needs []watch.Stream) bool {
	return !slices.ContainsFunc(needs, func(stream watch.Stream) bool { return !s.Has(stream) })
}

// stale reports whether the rule's data is old.
func stale(s *watch.Snapshot, r *rule.Rule) bool {
	readsHeartbeats := r.Object == watch.KindNode || r.Causes.Any(effect.Silence)
	return readsHeartbeats && s.Frozen() || slices.ContainsFunc(r.Needs, func(stream watch.Stream) bool {
		return s.Streams[stream].State == watch.Stale
	})
}
