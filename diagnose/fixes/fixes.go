// Package fixes describes the fixes, a file for each.
//
// A key press goes through two stages. A [finding.Offer] is made from our view alone, and says in a line what a [Fix]
// would do to one object. Once the operator picks the offer, the fix fills in a [Plan]: the writes that it wants, their
// effects in words, the guards against them, and the result to wait for.
//
// This package sends no write. Package apply carries out every kind of [Write] for any fix, and adds the diff, the
// forecast, the undo log and the undo. So a new fix is one new file here, whatever it writes.
package fixes

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// A Fix is one kind of change that we can offer. Each registers itself in its own file.
type Fix struct {
	ID string
	// Rank is its place among the offers that no finding has called for, from the mildest.
	Rank int
	// For, if set, makes its offer for an object that the operator picks. It returns the zero Offer if it does not apply.
	For func(*facts.View, watch.Ref) finding.Offer
	// Helps adds the offer of For, after the rule's own offers, to every finding that shows one of these effects.
	Helps effect.Set
	// StandsWithoutTrouble means that its offer stands whether or not the object's trouble does.
	StandsWithoutTrouble bool
	// Rights are what it needs beyond reading.
	Rights []Right
	// Plan fills in the plan for one offer. An error says why there is no plan after all.
	Plan func(*Plan) error

	// NeedsAllPods, if set, reports whether an offer's plan must wait until all the pods that we watch have loaded.
	NeedsAllPods func(*facts.View, finding.Offer) bool
	// CausesDeletes means that a controller deletes objects because of it, though it needs no right to delete.
	CausesDeletes bool
	// SafeFromPartialDump means that it only adds a key to a map of a DaemonSet, or leaves the template alone.
	// It can then be offered from a dump that holds only a part of the DaemonSet.
	SafeFromPartialDump bool
}

// A Right is a verb on a resource, as in an RBAC rule.
type Right struct{ Verb, Group, Resource string }

var (
	patchNodes      = Right{"patch", "", "nodes"}
	patchDaemonSets = Right{"patch", "apps", "daemonsets"}
	deletePods      = Right{"delete", "", "pods"}
	evictPods       = Right{"create", "", "pods/eviction"}
)

var registered []Fix

func always(*facts.View, finding.Offer) bool { return true }

// AwaitsPods reports whether the offers cannot be planned until more pods have loaded.
func AwaitsPods(v *facts.View, offers []finding.Offer) bool {
	return v.Loading(watch.Pods) && slices.ContainsFunc(offers, func(o finding.Offer) bool {
		fix, _ := Find(o.ID)
		return fix.NeedsAllPods != nil && fix.NeedsAllPods(v, o)
	})
}

func register(fix Fix) {
	registered = append(registered, fix)
	slices.SortFunc(registered, func(a, b Fix) int { return cmp.Or(a.Rank-b.Rank, strings.Compare(a.ID, b.ID)) })
}

// All returns every fix, by rank.
func All() []Fix { return registered }

// IDs lists the names of all fixes, by rank.
func IDs() []string {
	var ids []string
	for _, fix := range registered {
		ids = append(ids, fix.ID)
	}
	return ids
}

// Find returns the fix with that ID.
func Find(id string) (Fix, bool) {
	i := slices.IndexFunc(registered, func(fix Fix) bool { return fix.ID == id })
	if i < 0 {
		return Fix{}, false
	}
	return registered[i], true
}

// CompleteOffers finishes a candidate's offers.
// It adds those that help with the effects that the candidate shows, puts last those that are forecast to do
// harm, and makes each offer hold only while the candidate does.
func CompleteOffers(v *facts.View, c *rule.Candidate) {
	for _, fix := range registered {
		if fix.Helps.Any(c.Shows) && !slices.ContainsFunc(c.Fixes, func(o finding.Offer) bool { return o.ID == fix.ID }) {
			c.Offer(fix.For(v, c.Object))
		}
	}
	if v.Server.Dump != nil {
		c.Fixes = slices.DeleteFunc(c.Fixes, func(o finding.Offer) bool { return !dumpSupports(v, o) })
	}
	c.Fixes = slices.DeleteFunc(c.Fixes, func(o finding.Offer) bool { return o.Subject.Name == watch.UnnamedNode })
	slices.SortStableFunc(c.Fixes, func(a, b finding.Offer) int { return words.CompareBool(a.Harms, b.Harms) })
	for i, o := range c.Fixes {
		if fix, _ := Find(o.ID); !fix.StandsWithoutTrouble {
			c.Fixes[i].SetCause(&c.Finding)
		}
	}
}

// dumpSupports reports whether a dump holds all that the offer's command depends on.
func dumpSupports(v *facts.View, o finding.Offer) bool {
	fix, _ := Find(o.ID)
	if v.Server.DateInDoubt() && fix.deletes() {
		return false
	}
	if n := v.RegisteredNode(o.Subject.Name); o.Subject.Kind == watch.KindNode && n != nil {
		if n.Node.Form == watch.Whole {
			return true
		}
		return !n.FromTableRow() && !fix.deletes() // A paste's parts may be from different days.
	}
	// A patch of a list that we have not seen would replace that list.
	d := v.DaemonSet(o.Subject)
	return d == nil || d.Form == watch.Whole || fix.SafeFromPartialDump
}

// deletes reports whether the fix deletes objects, or has a controller delete them.
func (f Fix) deletes() bool {
	return f.CausesDeletes || slices.ContainsFunc(f.Rights, func(right Right) bool { return right.Verb == "delete" })
}
