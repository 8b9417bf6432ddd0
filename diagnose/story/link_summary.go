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
	"kubevitals/watch"
)

// A kind is findings that can be told as one story.
type kind struct {
	rule    *rule.Rule
	variety string
}

func kindOf(it *item) kind { return kind{it.By, it.Variety} }

// summarize makes one story of like findings that three or more nodes had at the same time.
func (l *linker) summarize() {
	roots := slices.DeleteFunc(slices.Clone(l.items), func(it *item) bool {
		return it.parent != nil || it.By.Many == "" || it.Severity == finding.Info || it.Object.Kind != watch.KindNode
	})
	slices.SortStableFunc(roots, func(a, b *item) int { return a.Since.Compare(b.Since) })
	var batches []*batch
	open := map[kind]*batch{}
	for _, it := range roots {
		b := open[kindOf(it)]
		if b == nil || !b.admit(it) {
			b = &batch{parts: []*item{it}, nodes: sets.New(it.Object.Name)}
			open[kindOf(it)], batches = b, append(batches, b)
		}
	}
	numbers := map[*rule.Rule]int{}
	for _, b := range batches {
		if len(b.parts) < facts.MinTogether {
			continue
		}
		c := b.summary(l.view)
		numbers[c.By]++
		c.Number = numbers[c.By]
		whole := l.add(c)
		whole.summary = true
		for _, it := range b.parts {
			it.parent = whole
		}
	}
}

// A batch is findings of one kind, on different nodes, that came in a wave or held at the same time.
type batch struct {
	parts []*item // the earliest first
	nodes sets.Set[string]
}

// wave is the longest pause between two nodes of a trouble that moves from one to the next.
const wave = 5 * time.Minute

// admit adds a later finding, if it belongs. One long trouble does not join up others that came and went beside it.
func (b *batch) admit(it *item) bool {
	if it.Since.Sub(b.parts[len(b.parts)-1].Since) > wave {
		lasting := slices.DeleteFunc(slices.Clone(b.parts), func(part *item) bool {
			return !part.end().IsZero() && part.end().Before(it.Since)
		})
		if len(b.parts) < facts.MinTogether {
			b.parts, b.nodes = lasting, sets.New[string]()
			for _, part := range lasting {
				b.nodes.Insert(part.Object.Name)
			}
		} else if len(lasting)+1 < facts.MinTogether {
			return false
		}
	}
	if b.nodes.Has(it.Object.Name) {
		return false
	}
	b.parts = append(b.parts, it)
	b.nodes.Insert(it.Object.Name)
	return true
}

func (b *batch) summary(v *facts.View) *rule.Candidate {
	c := rule.Found(finding.Warning, finding.Certain, b.parts[0].Since, b.parts[0].By.Many, len(b.parts))
	slices.SortFunc(b.parts, func(a, b *item) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	first := b.parts[0]
	c.Object, c.Until, c.Recovered = finding.Cluster, first.Until, first.end()
	c.Advice, c.Alternatives = slices.Clone(first.Advice), first.Alternatives
	if len(c.Advice) > 0 {
		c.Advise("That is for "+first.Object.Name+"; the same goes for each of the others", "")
	}
	for _, it := range b.parts {
		c.Nodes = append(c.Nodes, it.Object.Name)
		c.Until, c.Recovered = laterEnd(c.Until, it.Until), laterEnd(c.Recovered, it.end())
		if it.out.Severity == finding.Critical {
			c.Severity = finding.Critical
		}
		if finding.Certainty(it.out.Confidence) < finding.Certainty(c.Confidence) {
			c.Confidence = it.out.Confidence
		}
		if len(c.Evidence) < rule.MaxListed {
			c.Saw(it.Since, "%s: %s", it.Object.Name, it.Summary)
		}
	}
	if c.Recovered.Equal(c.Until) {
		c.Recovered = time.Time{}
	}
	if first.Variety != "" {
		c.Summary += ": " + first.Variety
	}
	if shared := facts.LabelsInCommon(v, c.Nodes); shared != "" {
		c.Summary += "; only these have " + shared
	}
	if more := len(b.parts) - rule.MaxListed; more > 0 {
		c.Saw(cmp.Or(c.Until, v.Now), "and %d more", more)
	}
	first.By.Adopt(c.Figure("nodes", float64(len(b.parts))), v.Now)
	return c
}
