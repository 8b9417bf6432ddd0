package rule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Candidate is a finding as a rule makes it, with what the linker needs to know.
type Candidate struct {
	finding.Finding

	// Shows and Causes are effects beyond those that its rule declares.
	Shows, Causes effect.Set
	// Incidental marks one that explains nothing, though its rule can.
	Incidental bool
	// Acted is the last time that the cause was seen at work, if that is after Since.
	Acted time.Time
	// Lingers is as in a Rule, for this one alone.
	Lingers bool
	// Fault tells apart troubles of one rule and object. Each has episodes of its own.
	Fault string
	// Waning marks an account of trouble that is passing. The report keeps the one from before.
	Waning bool

	// Past is its summary for when the log that it cites shows that the trouble is over, if that differs.
	Past  string
	cited *watch.Fact

	// Covers lists other objects whose findings this one may explain.
	Covers []watch.Ref
	// Blames lists those of its nodes whose own trouble, if they have any, explains it there.
	Blames []string
	// About, if set, stands in for Object when looking for a cause.
	About watch.Ref
	// Members is set for a common cause: its nodes, and which outage of each it is about.
	// Bare is then its summary without any guess at the cause.
	Members map[string]facts.OutageID
	Bare    string

	// The engine sets the rest.

	By *Rule
	// Outage is the one of its node that it is about, or the last of those since FirstOutage.
	FirstOutage, Outage facts.OutageID
	// Number counts the episodes of its rule and object, from 1.
	Number int
	// Spans holds every node that a DaemonSet's trouble has been on, and when.
	Spans map[string]Span
	// Carried means that it was not judged afresh.
	Carried bool
}

// A Span is a stretch of time. To is zero until it ends.
type Span struct{ From, To time.Time }

// Found starts a candidate. The format gives its summary.
func Found(
	severity finding.Severity, confidence finding.Confidence, since time.Time, format string, args ...any,
) *Candidate {
	summary := fmt.Sprintf(format, args...)
	return &Candidate{Finding: finding.Finding{Severity: severity, Confidence: confidence, Since: since, Summary: summary}}
}

// Or adds another cause that fits. Settle completes "Confirmed if".
func (f *Candidate) Or(cause, settle, command string) *Candidate {
	f.Alternatives = append(f.Alternatives, finding.Alternative{Cause: cause, Settle: settle, Command: command})
	return f
}

// Saw adds evidence.
func (f *Candidate) Saw(at time.Time, format string, args ...any) *Candidate {
	f.Evidence = append(f.Evidence, finding.Evidence{Time: at, Text: fmt.Sprintf(format, args...)})
	return f
}

// Cites adds a fact's log lines to the evidence.
func (f *Candidate) Cites(fact *watch.Fact) *Candidate {
	f.Acted, f.cited = fact.Last, cmp.Or(f.cited, fact)
	return f.Quotes(fact.Lines...)
}

// Quotes adds lines of a log to the evidence, but for any that are empty or there already.
func (f *Candidate) Quotes(lines ...watch.LogLine) *Candidate {
	for _, l := range lines {
		e := finding.Evidence{Time: l.At, Text: fmt.Sprintf("%s:%d: %s", l.Source, l.Number, l.Text)}
		if l.Text != "" && !slices.Contains(f.Evidence, e) {
			f.Evidence = append(f.Evidence, e)
		}
	}
	return f
}

// Was sets Past.
func (f *Candidate) Was(format string, args ...any) *Candidate {
	f.Past = fmt.Sprintf(format, args...)
	return f
}

// Ended turns it into an account of trouble that was over that long before its log ends. Nothing is to be done about
// it.
func (f *Candidate) Ended(before time.Duration, severity finding.Severity) *Candidate {
	f.Summary = fmt.Sprintf("%s; that was %s before the log ends", cmp.Or(f.Past, f.Summary), words.Duration(before))
	f.Severity, f.Incidental, f.Advice, f.Remedies = severity, true, nil, nil
	return f
}

// Advise adds a step for the operator. The command may be empty.
func (f *Candidate) Advise(text, command string) *Candidate {
	f.Advice = append(f.Advice, finding.Advice{Text: text, Command: command})
	return f
}

// Figure adds a number for scripts.
func (f *Candidate) Figure(name string, value float64) *Candidate {
	if f.Figures == nil {
		f.Figures = map[string]float64{}
	}
	f.Figures[name] = math.Round(value*10) / 10
	return f
}

// Like sets the variety.
func (f *Candidate) Like(variety string) *Candidate {
	f.Variety = variety
	return f
}

// Offer adds those of the offers that apply, best first.
func (f *Candidate) Offer(offers ...finding.Offer) *Candidate {
	for _, o := range offers {
		if o.ID != "" {
			f.Remedies = append(f.Remedies, o)
		}
	}
	return f
}

// MaxListed bounds the nodes or pods that one finding's evidence names.
const MaxListed = 10
