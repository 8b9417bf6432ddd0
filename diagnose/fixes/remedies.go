// Package fixes describes the fixes, a file for each.
//
// A [Remedy] says when it is on offer, what it needs the right to do, and what
// its plan rests on, changes and promises. It does no I/O: package remedy makes
// the writes, and gives every one its diff, guards, journal and undo.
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

// A Remedy is one kind of fix.
type Remedy struct {
	ID string
	// Rank is its place among the offers that no finding has called for, from the mildest.
	Rank int
	// For, if set, makes its offer for an object that the operator picks. It returns the zero Offer if it does not apply.
	For func(*facts.View, watch.Ref) finding.Offer
	// Helps adds that offer, after the rule's own, to every finding that shows one of these effects.
	Helps effect.Set
	// Deliberate means that its offer stands whether or not the object's trouble does.
	Deliberate bool
	// Rights are what it needs beyond reading.
	Rights []Right
	// Plan completes a plan, in which the offer's merge patch is already a step.
	Plan func(*Draft)
}

// A Right is a verb on a resource.
type Right struct{ Verb, Group, Resource string }

var (
	patchNodes      = Right{"patch", "", "nodes"}
	patchDaemonSets = Right{"patch", "apps", "daemonsets"}
	deletePods      = Right{"delete", "", "pods"}
	evicting        = []Right{{"create", "", "pods/eviction"}}
)

var registered []Remedy

func register(r Remedy) {
	registered = append(registered, r)
	slices.SortFunc(registered, func(a, b Remedy) int { return cmp.Or(a.Rank-b.Rank, strings.Compare(a.ID, b.ID)) })
}

// All returns every remedy, by rank.
func All() []Remedy { return registered }

// Find returns the remedy with that ID.
func Find(id string) (Remedy, bool) {
	i := slices.IndexFunc(registered, func(r Remedy) bool { return r.ID == id })
	if i < 0 {
		return Remedy{}, false
	}
	return registered[i], true
}

// Complete adds the offers that help with what the candidate shows, puts last those that are forecast to do harm,
// and makes each hold only while the candidate does.
func Complete(v *facts.View, c *rule.Candidate) {
	for _, r := range registered {
		if r.Helps.Any(c.Shows) && !slices.ContainsFunc(c.Remedies, func(o finding.Offer) bool { return o.ID == r.ID }) {
			c.Offer(r.For(v, c.Object))
		}
	}
	if v.Server.Dump != nil {
		c.Remedies = slices.DeleteFunc(c.Remedies, func(o finding.Offer) bool { return !bornOut(v, o) })
	}
	slices.SortStableFunc(c.Remedies, func(a, b finding.Offer) int {
		return words.Bit(a.Grounds.Harms) - words.Bit(b.Grounds.Harms)
	})
	for i, o := range c.Remedies {
		if r, _ := Find(o.ID); !r.Deliberate {
			finding.RestOn(&c.Remedies[i], &c.Finding)
		}
	}
}

// bornOut reports whether a dump has all that the offer's command rests on.
func bornOut(v *facts.View, o finding.Offer) bool {
	r, _ := Find(o.ID)
	if v.Server.DateInDoubt() && r.deletes() {
		return false
	}
	if n := v.Node(o.Subject.Name); o.Subject.Kind == watch.KindNode && n != nil && n.Node != nil {
		return n.Node.Form == watch.Whole || !n.Tabled() && !r.deletes() // a paste's parts may be from different days
	}
	// A patch of a list that we have not seen would replace it. These only add a key to a map, or leave the template.
	safe := []string{NarrowSelector, DisableDaemonSet, ClearNamespaceSelector, LabelNodes, DeletePods}
	d := v.DaemonSet(o.Subject)
	return d == nil || d.Form == watch.Whole || slices.Contains(safe, o.ID)
}

// deletes includes the out-of-service taint, on which the controller deletes the node's pods by force.
func (r Remedy) deletes() bool {
	return r.ID == OutOfService || slices.ContainsFunc(r.Rights, func(right Right) bool { return right.Verb == "delete" })
}

// nest makes the merge patch that sets one field.
func nest(value any, path ...string) map[string]any {
	if len(path) > 1 {
		value = nest(value, path[1:]...)
	}
	return map[string]any{path[0]: value}
}

// IDs lists the names of all fixes, in the order of All.
func IDs() []string {
	var ids []string
	for _, r := range All() {
		ids = append(ids, r.ID)
	}
	return ids
}
