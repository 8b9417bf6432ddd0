package story

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

// An item is an Account, one episode of a finding, while it is being linked. By is the rule that found it, and number
// tells it from other episodes with the same ID.
type item struct {
	*Account
	// out is the finding that is handed out, and the only part that the linker changes.
	// It is apart from the item, so that a diagnosis keeps nothing else alive.
	out *finding.Finding
	// parent is the item's cause.
	parent *item
	// rivals are all the causes that could explain the item, including those that isTimely rejects.
	rivals []*item
	// dropped marks an item that is left out of the result.
	dropped bool
	// standsForMany marks an item that the linker made, to sum up like findings on many nodes.
	standsForMany bool
}

// root returns the first finding of the item's story.
func (it *item) root() *item {
	for it.parent != nil {
		it = it.parent
	}
	return it
}

func (it *item) isOnNode() bool { return it.Object.Kind == watch.KindNode }

type linker struct {
	view  *facts.View
	items []*item
	// on lists the items that are about an object, or cover it.
	on map[watch.Ref][]*item
}

// Link returns the accounts' findings in story order, which puts each cause before its symptoms. It adds a summary
// finding wherever several nodes have the same one.
func Link(v *facts.View, accounts []*Account) []*finding.Finding {
	l := newLinker(v, accounts)

	// Each step needs the links of those before it.
	l.linkNodes()
	l.demoteIdleCauses()
	// outranked maps a finding about many nodes at once to a cause that most of those nodes have of their own.
	outranked := l.linkCommonOutages()
	l.linkSequels()
	l.summarize()
	for common, ownCause := range outranked {
		common.becomeSymptomOf(ownCause.root())
	}
	l.linkDaemonSets()
	l.items = slices.DeleteFunc(l.items, func(it *item) bool { return it.dropped })
	l.stretchCauses()
	l.numberEarlierEpisodes()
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

func newLinker(v *facts.View, accounts []*Account) *linker {
	l := &linker{view: v, on: make(map[watch.Ref][]*item, len(accounts))}
	for _, a := range accounts {
		l.add(a)
	}
	slices.SortFunc(l.items, func(a, b *item) int { return cmp.Or(strings.Compare(a.ID, b.ID), a.number-b.number) })
	for _, it := range l.items {
		l.on[it.Object] = append(l.on[it.Object], it)
		for _, object := range it.MayExplain {
			l.on[object] = append(l.on[object], it)
		}
	}
	return l
}

func (l *linker) add(a *Account) *item {
	it := &item{Account: a, out: new(a.Finding)}
	l.items = append(l.items, it)
	return it
}

// linkNodes gives each finding on a node the best cause on that node, and keeps all that fit as rivals.
func (l *linker) linkNodes() {
	for _, symptom := range l.items {
		if !symptom.isOnNode() || symptom.Shows == 0 {
			continue
		}
		var best *item
		for _, cause := range l.on[symptom.Object] {
			if !canExplain(cause, symptom) {
				continue
			}
			symptom.rivals = append(symptom.rivals, cause)
			if l.isTimely(cause, symptom) && (best == nil || isBetterCause(cause, best)) {
				best = cause
			}
		}
		symptom.parent = best
	}
}

// demoteIdleCauses makes info of the findings that matter only as a cause, and have become the cause of nothing.
func (l *linker) demoteIdleCauses() {
	for _, it := range l.items {
		isItsSymptom := func(other *item) bool { return other.parent == it }
		if it.By.Is(rule.OnlyAsCause) && !it.StandsAlone && !slices.ContainsFunc(l.on[it.Object], isItsSymptom) {
			it.out.Severity = finding.Info
		}
	}
}

// linkSequels is for a node that was NotReady and then went silent. If the silence has no other cause, it becomes a
// symptom of the NotReady, since they are one outage.
func (l *linker) linkSequels() {
	for _, silence := range l.items {
		if silence.parent != nil || !silence.isOnNode() || !silence.Shows.Any(effect.Silence) {
			continue
		}
		for _, other := range l.on[silence.Object] {
			isNotReady := other.Shows.Any(effect.NotReady) && other.Severity != finding.Info
			sameOutage := other.lastOutage == silence.lastOutage
			cameFirst := other.Since.Before(silence.Since)
			// descends guards against a cycle, in which each would be the other's cause.
			if isNotReady && sameOutage && cameFirst && overlap(other, silence, slack) && !descends(other, silence) {
				silence.parent = other
			}
		}
	}
}

// stretchCauses makes a cause last as long as the outages that it explains.
func (l *linker) stretchCauses() {
	for _, outage := range l.items {
		if !outage.Shows.Any(effect.Down) {
			continue
		}
		for cause := outage.parent; cause != nil; cause = cause.parent {
			f := cause.out
			if outage.Since.Before(f.Since) {
				f.Since = outage.Since
			}
			f.Until = laterEnd(f.Until, outage.Until)
			if outage.Active() {
				f.Recovered = time.Time{}
			}
		}
	}
}

// numberEarlierEpisodes leaves the plain ID to the latest episode of a rule and an object, and numbers the others.
func (l *linker) numberEarlierEpisodes() {
	latest := make(map[string]*item, len(l.items))
	for _, it := range l.items {
		if other := latest[it.ID]; other == nil || it.Active() || !other.Active() {
			latest[it.ID] = it
		}
	}
	for _, it := range l.items {
		if latest[it.ID] != it {
			it.out.ID += "#" + strconv.Itoa(it.number)
		}
	}
}

// maxAlternatives bounds the alternative causes of one finding.
const maxAlternatives = 5

// listAlternatives adds to the root cause of each outage, as alternatives, the other findings that could have caused
// that outage.
func (l *linker) listAlternatives() {
	for _, symptom := range l.items {
		if !symptom.Shows.Any(effect.Down | effect.LateHeartbeat) {
			continue
		}
		story := symptom.root()
		for _, rival := range symptom.rivals {
			if rival.root() != story && rival.By.ConfirmedIf != "" && !rival.By.Is(rule.OnlyAsCause) {
				story.addRival(rival)
			}
		}
	}
}

// addRival puts the rival first among the item's alternatives, unless it is there already.
func (it *item) addRival(rival *item) {
	if slices.ContainsFunc(it.out.Alternatives, func(a finding.Alternative) bool { return a.Finding == rival.out.ID }) {
		return
	}
	a := finding.Alternative{Cause: rival.Summary, Finding: rival.out.ID, ConfirmedIf: rival.By.ConfirmedIf}
	if rival.Object != it.Object {
		a.Cause = rival.Object.String() + ": " + a.Cause
	}
	it.out.Alternatives = facts.First(append([]finding.Alternative{a}, it.out.Alternatives...), maxAlternatives)
}
