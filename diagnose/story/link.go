// Package story hangs symptoms under their causes.
//
// A cause explains a symptom only if it can have that effect, in that place,
// at that time. The same linker serves the present, where every candidate is
// active, and the report, where each is an episode with its own start and end.
package story

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// An item is a candidate while it is being linked. Only its own copy of the finding is changed.
type item struct {
	*rule.Candidate
	out    *finding.Finding // apart from the item, so that a diagnosis keeps nothing else alive
	parent *item
	// rivals are causes that fit it too, or would but for their time.
	rivals  []*item
	dropped bool
	// summary marks one that the linker made, to stand for many.
	summary bool
}

// end is when the trouble itself was over, or zero. A finding may stay on after that.
func (it *item) end() time.Time { return cmp.Or(it.Recovered, it.Until) }

func (it *item) root() *item {
	for it.parent != nil {
		it = it.parent
	}
	return it
}

type linker struct {
	view  *facts.View
	items []*item
	// on lists the items that are about an object, or cover it.
	on map[watch.Ref][]*item
}

// Link links the candidates, and returns them in story order, with findings added that stand for many.
func Link(v *facts.View, candidates []*rule.Candidate) []*finding.Finding {
	l := &linker{view: v, on: make(map[watch.Ref][]*item, len(candidates))}
	for _, c := range candidates {
		l.add(c)
	}
	slices.SortFunc(l.items, func(a, b *item) int { return cmp.Or(strings.Compare(a.ID, b.ID), a.Number-b.Number) })
	for _, it := range l.items {
		l.on[it.Object] = append(l.on[it.Object], it)
		for _, object := range it.Covers {
			l.on[object] = append(l.on[object], it)
		}
	}

	// Each step needs the links of those before it.
	l.linkNodes()
	outranked := l.linkCommon()
	l.linkSequels()
	l.summarize()
	for common, own := range outranked {
		common.becomeSymptomOf(own.root())
	}
	l.linkDaemonSets()

	l.items = slices.DeleteFunc(l.items, func(it *item) bool { return it.dropped })
	l.stretch()
	l.name()
	l.listAlternatives()
	findings := make([]*finding.Finding, len(l.items))
	for i, it := range l.items {
		if it.parent != nil {
			it.out.Cause = it.parent.out.ID
		}
		findings[i] = it.out
	}
	return finding.Order(findings)
}

func (l *linker) add(c *rule.Candidate) *item {
	it := &item{Candidate: c, out: new(c.Finding)}
	l.items = append(l.items, it)
	return it
}

// linkNodes gives each finding on a node the best cause on that node, and keeps the others as rivals.
func (l *linker) linkNodes() {
	for _, symptom := range l.items {
		if symptom.Object.Kind != watch.KindNode || symptom.Shows == 0 {
			continue
		}
		var best *item
		for _, c := range l.on[symptom.Object] {
			if !explains(c, symptom) {
				continue
			}
			symptom.rivals = append(symptom.rivals, c)
			if timely(c, symptom) && (best == nil || nearer(c, best)) {
				best = c
			}
		}
		symptom.parent = best
	}
}

// linkSequels joins a silence that has no cause to the NotReady that it grew out of, since they are one outage.
func (l *linker) linkSequels() {
	for _, silence := range l.items {
		if silence.parent != nil || silence.Object.Kind != watch.KindNode || !silence.Shows.Any(effect.Silence) {
			continue
		}
		for _, c := range l.on[silence.Object] {
			before := c.Shows.Any(effect.NotReady) && c.Outage == silence.Outage && c.Since.Before(silence.Since)
			if before && c.Severity != finding.Info && overlap(c, silence, slack) && !descends(c, silence) {
				silence.parent = c
			}
		}
	}
}

// stretch makes a cause last as long as the outages that it explains.
func (l *linker) stretch() {
	for _, it := range l.items {
		if !it.Shows.Any(effect.Down) {
			continue
		}
		for cause := it.parent; cause != nil; cause = cause.parent {
			f := cause.out
			if it.Since.Before(f.Since) {
				f.Since = it.Since
			}
			f.Until = laterEnd(f.Until, it.Until)
			if it.Active() {
				f.Recovered = time.Time{}
			}
		}
	}
}

// name gives the latest episode of a rule and an object their ID, and numbers the others.
func (l *linker) name() {
	latest := make(map[string]*item, len(l.items))
	for _, it := range l.items {
		if other := latest[it.ID]; other == nil || it.Active() || !other.Active() {
			latest[it.ID] = it
		}
	}
	for _, it := range l.items {
		if latest[it.ID] != it {
			it.out.ID += "#" + strconv.Itoa(it.Number)
		}
	}
}

// maxAlternatives bounds those of one finding.
const maxAlternatives = 5

// listAlternatives tells each story of the other findings that could have begun it.
func (l *linker) listAlternatives() {
	for _, symptom := range l.items {
		story := symptom.root()
		for _, rival := range symptom.rivals {
			listed := slices.ContainsFunc(story.out.Alternatives, func(a finding.Alternative) bool {
				return a.Finding == rival.out.ID
			})
			if rival.root() == story || rival.By.Settle == "" || !symptom.Shows.Any(effect.Down|effect.LateHeartbeat) || listed {
				continue
			}
			a := finding.Alternative{Cause: rival.Summary, Finding: rival.out.ID, Settle: rival.By.Settle}
			if rival.Object != story.Object {
				a.Cause = rival.Object.String() + ": " + a.Cause
			}
			all := append([]finding.Alternative{a}, story.out.Alternatives...)
			story.out.Alternatives = all[:min(len(all), maxAlternatives)]
		}
	}
}
