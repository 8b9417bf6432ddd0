package diagnose

import (
	"slices"
	"time"

	"kubevitals/diagnose/causes"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/story"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

// Diagnose takes each snapshot through four steps: placeDaemonSets works out where daemon pods should run, judge runs
// the rules, the episodes record when each trouble began and ended, and story.Link puts symptoms under their causes. A
// finding is carried when no rule finds it this time, and it is kept from the last snapshot all the same.

// betweenPods is how long a DaemonSet's finding is kept after its rule stops finding it. Without that, a finding would
// flicker in the moment between one failed pod and its replacement.
const betweenPods = 3 * time.Second

// An Engine diagnoses one cluster's snapshots, in order. The zero value is ready.
type Engine struct {
	// Past is handed on with each diagnosis. The caller sets it, since working it out must not hold up the present.
	Past *Past

	view     *facts.View
	tables   map[watch.Ref]*placement.Table
	episodes story.Episodes
	// ended caches the findings that are over. endedAsOf is the episodes' revision for which it was worked out.
	ended     []*finding.Finding
	endedAsOf int
}

// Diagnose runs the rules on s.
func (e *Engine) Diagnose(s *watch.Snapshot) *Diagnosis {
	e.view = e.view.Next(s)
	e.placeDaemonSets(e.view)
	accounts := e.judge(e.view)
	e.episodes.Update(s.Now, len(s.Nodes), accounts)
	// The changes that came before a finding are looked up only now, since Update has just fixed when each finding began.
	for _, a := range accounts {
		if !a.Carried && a.Severity != finding.Info {
			a.Changes = facts.ChangesBefore(e.view, &a.Finding)
		}
	}
	d := &Diagnosis{
		Snapshot:   s,
		Findings:   story.Link(e.view, accounts),
		EarlySigns: facts.Watching(e.view),
		Before:     e.Past,
		tables:     e.view.Tables,
		episodes:   e.episodes.Copy(),
		forgot:     e.episodes.Forgot,
	}
	if e.endedAsOf != e.episodes.Revision {
		e.endedAsOf = e.episodes.Revision
		e.ended = nil
		if e.episodes.Ended > 0 {
			e.ended = slices.DeleteFunc(d.linkEpisodes(e.view), (*finding.Finding).Active)
		}
	}
	d.index(e.ended)
	return d
}

// placeDaemonSets works out where each DaemonSet runs, starting from its last table.
func (e *Engine) placeDaemonSets(v *facts.View) {
	othersLoaded := v.HasData(watch.Nodes) && v.HasData(watch.DaemonSets) && !v.Loading(watch.Namespaces)
	onlyPodsLoad := v.Loading(watch.Pods) && othersLoaded
	// A live cluster must have loaded what placement needs, except perhaps the pods. A dump, which need not hold all
	// objects, is judged on those that it has.
	if v.Covers().AllObjects && !onlyPodsLoad && !hasAll(v, rule.NeedsPlacement.Streams) {
		return
	}
	scope := v.Streams[watch.Pods].Namespace
	tables := make(map[watch.Ref]*placement.Table, len(v.DaemonSets))
	for _, d := range v.DaemonSets {
		_, podsListed := v.PodsAsOf(d.Ref())
		inScope := scope == "" || scope == d.Namespace
		if !podsListed || !inScope {
			continue
		}
		table := e.tables[d.Ref()]
		if table == nil {
			table = placement.New(v.Snapshot, d)
		} else {
			table = table.At(v.Snapshot, d)
		}
		tables[d.Ref()] = table
		if !onlyPodsLoad || table.Whole() { // Whole means that no pod that has yet to load could change the table.
			v.Tables = append(v.Tables, table)
		}
	}
	e.tables = tables
}

// judge runs each rule that has its data. It returns an account, which is a candidate with its place in time, for each
// finding. A rule whose data is stale keeps its last findings.
func (e *Engine) judge(v *facts.View) []*story.Account {
	stale := map[*rule.Rule]bool{}
	var specific, general []*rule.Rule
	for _, r := range rule.All() {
		switch {
		case isStale(v, r):
			stale[r] = true
		case !mayJudge(v, r):
			continue
		case r.Is(rule.General):
			general = append(general, r)
		default:
			specific = append(specific, r)
		}
	}
	kept := e.episodes.Carry(func(c *rule.Candidate, _ time.Time) bool { return stale[c.By] })
	ruledOut := ruledOutByObject{}
	accounts := e.runRules(v, specific, ruledOut)
	markFound(v, kept)
	markFound(v, accounts)
	accounts = append(accounts, e.runRules(v, general, ruledOut)...)
	investigate(v, accounts, ruledOut)

	// A finding that its rule no longer finds is carried over if its trouble may only be hidden, or have paused.
	found := map[string]bool{}
	for _, a := range accounts {
		if mayBeCarried(a.Candidate) {
			found[a.ID] = true
		}
	}
	paused := e.episodes.Carry(func(c *rule.Candidate, lastFound time.Time) bool {
		if stale[c.By] || !mayBeCarried(c) || found[c.ID] {
			return false
		}
		return isUnseen(v, c) || (v.Age(lastFound) < betweenPods && mayBeBetweenPods(v, c))
	})
	return slices.Concat(accounts, kept, paused)
}

// runRules returns the accounts of all that the rules find, except for the faults that markFound has marked. Those are
// marked after the specific rules have run, so only a general rule's candidate is dropped in that way.
// A candidate that fails its test goes into ruledOut instead.
func (e *Engine) runRules(v *facts.View, rules []*rule.Rule, ruledOut ruledOutByObject) []*story.Account {
	var accounts []*story.Account
	for _, r := range rules {
		for _, c := range r.Run(v) {
			if v.AlreadyFound(c.Object, c.Key.Fault) {
				continue
			}
			if failure := causes.Test(v, c); failure != nil {
				ruledOut[c.Object] = append(ruledOut[c.Object], *failure)
				e.episodes.Withdraw(c)
				continue
			}
			fixes.CompleteOffers(v, c)
			accounts = append(accounts, story.NewAccount(v, c))
		}
	}
	return accounts
}

// markFound tells the general rules of the faults that the others have found, and of the effects that those show.
// A finding of severity Info does not count. One that was kept from a general rule counts only for its effects.
func markFound(v *facts.View, accounts []*story.Account) {
	for _, a := range accounts {
		if a.Severity == finding.Info {
			continue
		}
		if a.Key.Fault != "" && !a.By.Is(rule.General) {
			v.MarkFound(a.Object, a.Key.Fault)
		}
		v.MarkShown(a.Object, a.Shows)
	}
}

// mayBeCarried reports whether the finding can outlast a judgement at which its rule does not find it.
func mayBeCarried(c *rule.Candidate) bool {
	return c.Object.Kind == watch.KindDaemonSet || c.By.KeptWhile != nil
}

// isUnseen reports whether a node's trouble may well go on, though its rule can no longer see it.
func isUnseen(v *facts.View, c *rule.Candidate) bool {
	if c.By.KeptWhile == nil || c.Severity == finding.Info {
		return false
	}
	n := v.RegisteredNode(c.Object.Name)
	return n != nil && c.By.KeptWhile(v, n)
}

// mayBeBetweenPods reports whether a DaemonSet's trouble may only have paused.
// It has truly ended if one of the nodes to blame has just recovered.
func mayBeBetweenPods(v *facts.View, c *rule.Candidate) bool {
	if c.Object.Kind != watch.KindDaemonSet || v.DaemonSet(c.Object) == nil {
		return false
	}
	justRecovered := func(name string) bool {
		n := v.Node(name)
		return n != nil && n.Readiness() == watch.Ready && v.Age(n.Since()) < betweenPods
	}
	return !slices.ContainsFunc(c.SuspectNodes, justRecovered)
}

// mayJudge reports whether the rule has all that it needs, or can tell for itself which objects it has all of.
func mayJudge(v *facts.View, r *rule.Rule) bool {
	if slices.ContainsFunc(r.Needs.Awaits, v.Loading) {
		return false
	}
	ofDaemonSets := r.Object == watch.KindDaemonSet
	// A dump may lack any kind of object, and the DaemonSet rules work with what it has.
	if ofDaemonSets && !v.Covers().AllObjects {
		return true
	}
	// While pods load, a rule may run if it checks each object's pods itself, or has complete placement tables to
	// judge.
	judgesEarly := r.Needs.Early || (ofDaemonSets && len(v.Tables) > 0)
	if judgesEarly && v.Loading(watch.Pods) {
		return hasAll(v, facts.Filter(r.Needs.Streams, func(s watch.Stream) bool { return s != watch.Pods }))
	}
	return hasAll(v, r.Needs.Streams)
}

func hasAll(v *facts.View, streams []watch.Stream) bool {
	for _, stream := range streams {
		if !v.HasData(stream) {
			return false
		}
	}
	return true
}

// isStale reports whether the rule's data is old: a stream that it needs is stale, or it judges heartbeats while we are
// cut off from the cluster.
func isStale(v *facts.View, r *rule.Rule) bool {
	readsHeartbeats := r.Object == watch.KindNode || r.Causes.Any(effect.Silence)
	if readsHeartbeats && v.CutOff() {
		return true
	}
	return slices.ContainsFunc(r.Needs.Streams, func(s watch.Stream) bool { return v.Streams[s].State == watch.Stale })
}
