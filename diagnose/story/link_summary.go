package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
)

// This file turns the same finding on many nodes into one, such as "5 nodes are NotReady". summarize is the entry. By
// is a finding's rule, whose Many is the format of that summary. GroupText says what the fault is without naming a
// node.
//
// An item holds the finding as its rule made it, and in out a copy that the linker may have changed. A finding may stay
// on after its trouble: Until is when the finding ends, and End() when the trouble did. Each is zero until then.

// A kind is a rule and a key. Findings of one kind, on different nodes, can be summed up in one finding.
type kind struct {
	rule *rule.Rule
	key  finding.Key
}

func kindOf(it *item) kind { return kind{it.By, it.Key} }

// summarize makes one story of like findings that three or more nodes had at the same time.
func (l *linker) summarize() {
	numbers := map[*rule.Rule]int{} // how many summaries each rule has had
	for _, b := range l.batches() {
		if len(b.parts) < facts.MinTogether {
			continue
		}
		c := b.summary(l.view)
		numbers[c.By]++
		whole := l.add(&Account{Candidate: c, number: numbers[c.By]})
		whole.standsForMany = true
		for _, part := range b.parts {
			part.parent = whole
		}
	}
}

// batches groups the nodes' stories by their kind and their time.
func (l *linker) batches() []*batch {
	stories := facts.Filter(l.items, func(it *item) bool {
		return it.parent == nil && it.isOnNode() && it.By.Many != "" && it.Severity != finding.Info
	})
	slices.SortStableFunc(stories, func(a, b *item) int { return a.Since.Compare(b.Since) })
	var batches []*batch
	latest := map[kind]*batch{}
	for _, it := range stories {
		if b := latest[kindOf(it)]; b != nil && b.admit(it) {
			continue
		}
		b := newBatch([]*item{it})
		latest[kindOf(it)] = b
		batches = append(batches, b)
	}
	return batches
}

// A batch is findings of one kind, on different nodes, that came in a wave or held at the same time.
type batch struct {
	parts []*item // The earliest is first.
	nodes sets.Set[string]
}

func newBatch(parts []*item) *batch {
	b := &batch{parts: parts, nodes: sets.New[string]()}
	for _, part := range parts {
		b.nodes.Insert(part.Object.Name)
	}
	return b
}

// wave is the longest pause between the starts of two findings that still count as one trouble spreading from node to
// node.
const wave = 5 * time.Minute

// admit adds a later finding if it belongs to the batch, and reports whether it did. After a pause longer than a wave,
// only the parts that still last count. A batch that is too small for a summary then drops its other parts, and a
// larger one takes the finding only if enough parts last. A node's second finding begins a new batch, or takes the
// place of its first in a batch that is still too small.
func (b *batch) admit(it *item) bool {
	if it.Since.Sub(b.parts[len(b.parts)-1].Since) > wave {
		lasting := facts.Filter(b.parts, func(part *item) bool { return part.End().IsZero() || !part.End().Before(it.Since) })
		if len(b.parts) < facts.MinTogether {
			*b = *newBatch(lasting)
		} else if len(lasting)+1 < facts.MinTogether {
			return false
		}
	}
	if b.nodes.Has(it.Object.Name) {
		if len(b.parts) >= facts.MinTogether {
			return false
		}
		b.parts = slices.DeleteFunc(b.parts, func(part *item) bool { return part.Object == it.Object })
	}
	b.parts = append(b.parts, it)
	b.nodes.Insert(it.Object.Name)
	return true
}

// summary returns the finding that stands for the whole batch. Its advice is that for the first node by name.
func (b *batch) summary(v *facts.View) *rule.Candidate {
	c := rule.Found(finding.Warning, finding.Certain, b.parts[0].Since, b.parts[0].By.Many, len(b.parts))
	slices.SortFunc(b.parts, func(a, b *item) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	first := b.parts[0]
	c.Object = finding.Cluster
	c.Until = first.Until
	c.Recovered = first.End()
	c.Alternatives = first.Alternatives
	c.Advice = slices.Clone(first.Advice)
	if len(c.Advice) > 0 {
		c.Advise("That is for "+first.Object.Name+"; the same goes for each of the others", "")
	}
	for _, part := range b.parts {
		c.Nodes = append(c.Nodes, part.Object.Name)
		c.Until = laterEnd(c.Until, part.Until)
		c.Recovered = laterEnd(c.Recovered, part.End())
		if part.out.Severity == finding.Critical {
			c.Severity = finding.Critical
		}
		if part.out.Confidence.Rank() < c.Confidence.Rank() {
			c.Confidence = part.out.Confidence
		}
	}
	// Recovered is only for a finding that stays on after its trouble has ended.
	if c.Recovered.Equal(c.Until) {
		c.Recovered = time.Time{}
	}
	c.Summary += b.faultText()
	if labels := facts.LabelsInCommon(v, c.Nodes); labels != "" {
		c.Summary += "; only these have " + labels
	}
	for _, part := range facts.First(b.parts, rule.MaxListed) {
		c.AddEvidence(part.Since, "%s: %s", part.Object.Name, part.Summary)
	}
	if more := len(b.parts) - rule.MaxListed; more > 0 {
		c.AddEvidence(cmp.Or(c.Until, v.Now), "and %d more", more)
	}
	c.AddFigure("nodes", float64(len(b.parts)))
	first.By.Adopt(c, v.Now)
	return c
}

// faultText continues the summary with what the fault is. If the nodes' figures differ, it says whose it gives.
func (b *batch) faultText() string {
	first := b.parts[0]
	if first.GroupText == "" {
		return ""
	}
	if slices.ContainsFunc(b.parts, func(part *item) bool { return part.GroupText != first.GroupText }) {
		return ": on " + first.Object.Name + ", " + first.GroupText
	}
	return ": " + first.GroupText
}
