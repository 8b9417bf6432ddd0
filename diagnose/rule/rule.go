// Package rule is what a rule is written with.
//
// A [Rule] is a value in a file of its own, below internal/rules: a name, its
// documentation, the effects that it shows and causes, and a pure function from
// a view of the cluster to candidates. It does no I/O and reads no clock.
package rule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Rule finds one kind of trouble.
type Rule struct {
	Name string
	// Object is the kind that its findings are about.
	Object string
	// Holds completes "It holds when"; Do says what to do about it.
	Holds, Do string
	// Needs lists the required streams without which it must not judge.
	Needs []watch.Stream
	// Awaits lists those that it can do without, but that could clear an object. It waits while they load.
	Awaits []watch.Stream
	// Early means that it judges while the pods load, on the nodes whose own are all there.
	Early bool

	// Shows is what its findings are a case of, and Causes what they can explain.
	Shows, Causes effect.Set
	// Settle completes "Confirmed if", for when its finding is a runner-up as the cause of an outage.
	Settle string
	// Many, if set, is the summary, given a count, of one finding that stands for three or more of its own.
	Many string

	// Standing means that it finds a state of a node, which may last through several outages.
	Standing bool
	// Lingers means that its findings stay on for a while once their node is well again.
	Lingers bool
	// Revises means that a finding's later account replaces a less sure one, even at a lower severity.
	Revises bool
	// Vague means that its findings come after others of their severity, since they say less.
	Vague bool

	// Unseen, if set, reports whether it cannot tell that a node's trouble has ended, as when the node is down.
	// Its finding on that node then stays as it was.
	Unseen func(*facts.View, *watch.NodeRecord) bool
	Judge  func(*facts.View) []*Candidate
}

var registered []*Rule

// Register adds a rule. Call it from init.
func Register(r Rule) {
	i, taken := slices.BinarySearchFunc(registered, r.Name, func(r *Rule, name string) int {
		return strings.Compare(r.Name, name)
	})
	if taken {
		panic("two rules are called " + r.Name)
	}
	registered = slices.Insert(registered, i, &r)
}

// All returns every rule, by name.
func All() []*Rule { return registered }

// The usual values of Needs.
var (
	NeedsNodes     = []watch.Stream{watch.Nodes}
	NeedsPlacement = []watch.Stream{watch.Nodes, watch.Pods, watch.DaemonSets}
)

// Run judges the view, and fills in what every candidate has.
func (r *Rule) Run(v *facts.View) []*Candidate {
	candidates := r.Judge(v)
	for _, c := range candidates {
		if c.cited != nil {
			endWithLog(v, c)
		}
		r.Adopt(c, v.Now)
		if n := v.Node(c.Object.Name); c.Object.Kind == watch.KindNode && n != nil && n.Node != nil {
			r.tieToOutage(v, n, c)
		}
	}
	return candidates
}

// endWithLog puts a finding into the past if all that we have of its node is a log, in which the fact is over.
func endWithLog(v *facts.View, c *Candidate) {
	n := v.Node(c.Nodes[0])
	if facts.OnlyLogKnown(v, n) && facts.FactIsOver(n.Log, c.cited) {
		recent := c.Severity != finding.Info && facts.StillMatters(n.Log, c.cited.First, c.cited.Last)
		c.Ended(facts.LogEnd(n.Log).Sub(c.cited.Last), words.Either(recent, finding.Warning, finding.Info))
	}
}

// Adopt makes c a finding of this rule.
func (r *Rule) Adopt(c *Candidate, now time.Time) {
	c.By, c.Rule, c.ID = r, r.Name, r.Name+"/"+c.Object.Kind+"/"+c.Object.String()
	c.Shows, c.Causes = c.Shows|r.Shows, c.Causes|r.Causes
	if c.Incidental {
		c.Causes = 0
	}
	c.Vague = r.Vague
	if c.Since.IsZero() || c.Since.After(now) {
		c.Since = now
	}
	for i, e := range c.Evidence {
		c.Evidence[i].Time = cmp.Or(e.Time, c.Since)
	}
	slices.SortStableFunc(c.Evidence, func(a, b finding.Evidence) int { return a.Time.Compare(b.Time) })
	c.Nodes, c.Evidence, c.Remedies, c.Advice = notNil(c.Nodes), notNil(c.Evidence), notNil(c.Remedies), notNil(c.Advice)
}

// tieToOutage notes which outage of its node a candidate is about, if any, and whether that is over.
func (r *Rule) tieToOutage(v *facts.View, n *watch.NodeRecord, c *Candidate) {
	down := facts.IsDown(v, n)
	if (r.Lingers || c.Lingers) && !down {
		c.Recovered = slices.MaxFunc([]time.Time{c.Since, n.Since()}, time.Time.Compare)
	}
	aboutOutage := (c.Shows | c.Causes).Any(effect.Down | effect.LateHeartbeat | effect.PodsCutOff)
	if aboutOutage && !r.Standing && (down || !c.Recovered.IsZero()) {
		c.Outage = facts.LatestOutage(v, n)
	}
}

// notNil keeps null out of the JSON.
func notNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
