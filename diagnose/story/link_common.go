package story

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// linkCommon weighs each finding of nodes that failed together against what each of
// those nodes has of its own. It returns the ones that most nodes' own cause
// outranks, each with one finding of that cause.
func (l *linker) linkCommon() (outranked map[*item]*item) {
	commons := slices.DeleteFunc(slices.Clone(l.items), func(it *item) bool { return it.Members == nil })
	slices.SortStableFunc(commons, func(a, b *item) int { return len(b.Members) - len(a.Members) })
	outranked = map[*item]*item{}
	for i, common := range commons {
		// While an outage was being noticed, its parts may have looked like outages of their own.
		common.dropped = slices.ContainsFunc(commons[:i], func(larger *item) bool {
			return !larger.dropped && partOf(common, larger)
		})
		if common.dropped {
			continue
		}
		parts := l.partsOf(common)
		own, alike := ownCauses(parts)
		size := len(common.Members)
		switch {
		case len(alike) >= facts.MinTogether && len(alike)*2 >= size && alike[0].By.Many != "":
			outranked[common] = alike[0]
		case common.Confidence == finding.Possible && (own*2 > size || size-own < 2):
			common.dropped = true // a coincidence
		default:
			common.dropped = common.adopt(parts) == 0 && own > 0
		}
	}
	return outranked
}

func partOf(small, large *item) bool {
	shared := 0
	for node, id := range small.Members {
		if large.Members[node] == id {
			shared++
		}
	}
	return shared*2 > len(small.Members) && overlap(small, large, 0)
}

// partsOf lists the findings on the member nodes that are about this very outage.
func (l *linker) partsOf(common *item) (parts []*item) {
	for _, node := range common.Nodes {
		for _, it := range l.on[watch.NodeRef(node)] {
			id := common.Members[node]
			during := cmp.Or(it.FirstOutage, it.Outage) <= id && id <= it.Outage
			if it.Object.Kind == watch.KindNode && during && overlap(it, common, slack) {
				parts = append(parts, it)
			}
		}
	}
	return parts
}

// ownCauses counts the nodes whose silence has a likely cause on the node
// itself, and returns the largest set of those causes that are alike.
func ownCauses(parts []*item) (nodes int, alike []*item) {
	const unexplained = effect.LateHeartbeat | effect.Silence | effect.MachineUnreachable
	counted, kinds := map[watch.Ref]bool{}, map[kind][]*item{}
	for _, it := range parts {
		cause := it.root()
		explained := !cause.Shows.Any(unexplained) && cause.Confidence != finding.Possible && cause.Severity != finding.Info
		if !it.Shows.Any(effect.LateHeartbeat|effect.Silence) || !explained || counted[it.Object] {
			continue
		}
		counted[it.Object] = true
		k := kindOf(cause)
		kinds[k] = append(kinds[k], cause)
		if len(kinds[k]) > len(alike) {
			alike = kinds[k]
		}
	}
	return len(counted), alike
}

// adopt takes the parts that it can explain, and counts them. A node's own cause becomes a rival, unless it is certain.
func (common *item) adopt(parts []*item) (adopted int) {
	for _, it := range parts {
		own := it.parent
		switch {
		case !common.Causes.Any(it.Shows):
			continue
		case own == nil:
		case common.Causes.Any(own.Shows), own.Confidence == finding.Certain, own.Members != nil:
			continue
		default:
			own.out.Confidence = finding.Possible
			if own.Severity == finding.Critical {
				own.out.Severity = finding.Warning
			}
		}
		it.parent = common
		adopted++
	}
	return adopted
}

// becomeSymptomOf puts a common finding under a known cause, and takes back its guesses at one.
func (common *item) becomeSymptomOf(cause *item) {
	common.parent = cause
	common.out.Summary, common.out.Advice, common.out.Alternatives = common.Bare, []finding.Advice{}, nil
}
