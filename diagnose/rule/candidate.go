package rule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// MaxListed bounds the nodes or pods that one finding's evidence names.
const MaxListed = 10

// A Candidate is a finding as a rule makes it, with what the linker needs to know.
type Candidate struct {
	finding.Finding
	// By is the rule that found it.
	By *Rule

	// Shows and Causes are effects beyond those that its rule declares.
	Shows, Causes effect.Set
	// Incidental marks a candidate that is never taken for the cause of another, though its rule declares Causes.
	Incidental bool
	// StandsAlone lets this candidate keep its severity, even if its rule has the trait [OnlyAsCause].
	StandsAlone bool
	// Lingers gives this candidate the trait [Lingers], even if its rule lacks it.
	Lingers bool
	// CauseLastSeen is the last time that the cause was seen at work, if that is after Since.
	CauseLastSeen time.Time
	// Instance tells apart troubles that one rule finds on one object, such as two conditions.
	// Each instance has episodes of its own.
	Instance string

	// Losses says what the trouble costs each workload just now.
	Losses []finding.Loss

	// GroupText says what the fault is, in the summary of a finding that stands for many nodes.
	GroupText string
	// PastSummary replaces the summary if the cited log shows that the trouble is over.
	PastSummary string
	citedFact   *watch.Fact

	// MayExplain lists other objects whose findings this one may explain.
	MayExplain []watch.Ref
	// SuspectNodes are the nodes whose failure would explain this DaemonSet's trouble there.
	SuspectNodes []string
	// About, if set, stands in for Object when the linker looks for this finding's cause.
	About watch.Ref
	// Common is set if the finding is about nodes that failed together.
	Common *CommonOutage
}

// A CommonOutage is nodes that failed together.
type CommonOutage struct {
	// Outages says, for each node, which of its outages this is.
	Outages map[string]facts.OutageID
	// PlainSummary is the finding's summary without any guess at the cause.
	PlainSummary string
	// Recovering is set once some nodes are back. The report then keeps the wording from when all were down.
	Recovering bool
}

// Includes reports whether the node is one of those that failed together. The receiver may be nil.
func (c *CommonOutage) Includes(node string) bool { return c != nil && c.Outages[node] != 0 }

// Found starts a candidate. The format gives its summary.
func Found(
	severity finding.Severity, confidence finding.Confidence, since time.Time, format string, args ...any,
) *Candidate {
	summary := fmt.Sprintf(format, args...)
	return &Candidate{Finding: finding.Finding{Severity: severity, Confidence: confidence, Since: since, Summary: summary}}
}

// SetNode makes the candidate one about that node.
func (c *Candidate) SetNode(name string) {
	c.Object = watch.NodeRef(name)
	c.Nodes = []string{name}
}

// CoverNode adds a node to those that the finding is on, and whose own findings it may explain.
func (c *Candidate) CoverNode(name string) {
	c.Nodes = append(c.Nodes, name)
	c.MayExplain = append(c.MayExplain, watch.NodeRef(name))
}

// AddEvidence adds something that was seen at that time.
func (c *Candidate) AddEvidence(at time.Time, format string, args ...any) {
	c.Evidence = append(c.Evidence, finding.Evidence{Time: at, Text: fmt.Sprintf(format, args...)})
}

// CiteFact adds the lines of a log's fact to the evidence. The first cited fact tells whether the trouble is over.
func (c *Candidate) CiteFact(fact *watch.Fact) {
	c.CauseLastSeen = facts.Latest(c.CauseLastSeen, fact.Last)
	c.citedFact = cmp.Or(c.citedFact, fact)
	c.QuoteLines(fact.Lines...)
}

// QuoteLines adds lines of a log to the evidence, but for any that are empty or there already.
func (c *Candidate) QuoteLines(lines ...watch.LogLine) {
	for _, l := range lines {
		e := finding.Evidence{Time: l.At, Text: fmt.Sprintf("%s:%d: %s", l.Source, l.Number, l.Text)}
		if l.Text != "" && !slices.Contains(c.Evidence, e) {
			c.Evidence = append(c.Evidence, e)
		}
	}
}

// AddAlternative adds another cause that fits. The command, which may be empty, shows whether it is confirmed.
func (c *Candidate) AddAlternative(cause, confirmedIf, command string) {
	c.Alternatives = append(c.Alternatives, finding.Alternative{Cause: cause, ConfirmedIf: confirmedIf, Command: command})
}

// Advise adds a step for the operator. The command may be empty.
func (c *Candidate) Advise(text, command string) {
	c.Advice = append(c.Advice, finding.Advice{Text: text, Command: command})
}

// Offer adds the offers, the best first. It leaves out any that is zero, which is a fix that does not apply.
func (c *Candidate) Offer(offers ...finding.Offer) {
	c.Fixes = append(c.Fixes, offers...) // An offer is large, so the list grows only once.
	c.Fixes = slices.DeleteFunc(c.Fixes, func(o finding.Offer) bool { return o.ID == "" })
}

// AddFigure adds a number for scripts, rounded to a tenth.
func (c *Candidate) AddFigure(name string, value float64) {
	if c.Figures == nil {
		c.Figures = map[string]float64{}
	}
	c.Figures[name] = math.Round(value*10) / 10
}

// MarkEnded turns the candidate into an account of past trouble. before is the time from its end to the log's end.
// Nothing is to be done about such trouble, and it explains nothing.
func (c *Candidate) MarkEnded(before time.Duration, severity finding.Severity) {
	c.Summary = cmp.Or(c.PastSummary, c.Summary) + "; that was " + words.Duration(before) + " before the log ends"
	c.Severity = severity
	c.Incidental = true
	c.Advice = nil
	c.Fixes = nil
}
