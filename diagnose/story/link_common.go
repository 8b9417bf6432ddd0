package story

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

// linkCommonOutages weighs each finding of nodes that failed together against the causes that those nodes have of
// their own. It returns the common findings that most nodes' own cause outranks, each with one finding of that cause.
func (l *linker) linkCommonOutages() (outranked map[*item]*item) {
	commons := facts.Filter(l.items, func(it *item) bool { return it.Common != nil })
	slices.SortStableFunc(commons, func(a, b *item) int { return len(b.Common.Outages) - len(a.Common.Outages) })
	outranked = map[*item]*item{}
	for i, common := range commons {
		// While an outage was being noticed, its parts may have looked like outages of their own.
		common.dropped = slices.ContainsFunc(commons[:i], func(larger *item) bool {
			return !larger.dropped && isPartOf(common, larger)
		})
		if common.dropped {
			continue
		}
		size := len(common.Common.Outages)
		parts := l.findingsDuring(common)
		explained, alike := ownCauses(parts)
		mostHaveOneCause := len(alike) >= facts.MinTogether && len(alike)*2 >= size
		fewUnexplained := explained*2 > size || size-explained < 2
		switch {
		case mostHaveOneCause && alike[0].By.Many != "":
			outranked[common] = alike[0]
		case common.Confidence == finding.Possible && fewUnexplained:
			common.dropped = true // The nodes failed together by coincidence.
		default:
			adopted := common.adopt(parts)
			common.dropped = adopted == 0 && explained > 0
		}
	}
	return outranked
}

func isPartOf(small, large *item) bool {
	return countSharedOutages(small.Common, large.Common)*2 > len(small.Common.Outages) && overlap(small, large, 0)
}

// findingsDuring lists the findings on the common outage's nodes that are about this very outage.
func (l *linker) findingsDuring(common *item) []*item {
	var parts []*item
	for _, node := range common.Nodes {
		outage := common.Common.Outages[node]
		for _, it := range l.on[watch.NodeRef(node)] {
			during := cmp.Or(it.firstOutage, it.lastOutage) <= outage && outage <= it.lastOutage
			if it.isOnNode() && during && overlap(it, common, slack) {
				parts = append(parts, it)
			}
		}
	}
	return parts
}

// ownCauses counts the nodes whose silence has a likely cause on the node itself,
// and returns the largest set of those causes that are alike.
func ownCauses(parts []*item) (explained int, alike []*item) {
	const silence = effect.LateHeartbeat | effect.Silence
	counted := map[watch.Ref]bool{}
	byKind := map[kind][]*item{}
	for _, it := range parts {
		if !it.Shows.Any(silence) || counted[it.Object] {
			continue
		}
		cause := it.root()
		onlyDescribes := cause.Shows.Any(silence | effect.MachineUnreachable)
		if onlyDescribes || cause.Confidence == finding.Possible || cause.Severity == finding.Info {
			continue
		}
		counted[it.Object] = true
		k := kindOf(cause)
		byKind[k] = append(byKind[k], cause)
		if len(byKind[k]) > len(alike) {
			alike = byKind[k]
		}
	}
	return len(counted), alike
}

// adopt makes a common outage the cause of the parts that it can explain, and counts them.
// A node's own cause, unless it is certain, then becomes a mere possibility.
func (it *item) adopt(parts []*item) (adopted int) {
	for _, part := range parts {
		if !it.Causes.Any(part.Shows) {
			continue
		}
		if own := part.parent; own != nil {
			adoptedWithItsCause := it.Causes.Any(own.Shows)
			if adoptedWithItsCause || own.Confidence == finding.Certain || own.Common != nil {
				continue
			}
			own.out.Confidence = finding.Possible
			if own.Severity == finding.Critical {
				own.out.Severity = finding.Warning
			}
		}
		part.parent = it
		adopted++
	}
	return adopted
}

// becomeSymptomOf puts a common outage under a known cause, and takes back its guesses at one.
func (it *item) becomeSymptomOf(cause *item) {
	it.parent = cause
	it.out.Summary = it.Common.PlainSummary
	it.out.Advice = []finding.Advice{}
	it.out.Alternatives = nil
}
