package story

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

// This file follows candidates through time.
//
// Trouble that ends and returns is two episodes, each with its own start, end
// and greatest extent. A [Log] decides, at each judgement, which episode a candidate continues.

const (
	// flicker is a pause too short to count as an end.
	flicker = 5 * time.Second
	// relapse is how soon a second outage must follow for a lingering cause to cover both.
	relapse = 2 * time.Minute
	// maxSpans is where an episode starts to forget nodes that it left long ago, as autoscaled ones come and go.
	maxSpans = 10_000
)

// An Episode is one stretch of one trouble. It is a value, and what it points to never changes.
type Episode struct {
	latest, worst *rule.Candidate
	number        int
	since, until  time.Time
	// recovered is as in a finding.
	recovered time.Time
	// seen is when a rule last found it. Until then it may have been carried.
	seen time.Time
	// firstOutage and lastOutage bound those of its node that it spans.
	firstOutage, lastOutage facts.OutageID
	// spans is as in a candidate.
	spans map[string]rule.Span
}

func (e *Episode) active() bool { return e.until.IsZero() }

// Account is the episode as it was at its worst, over its whole time.
func (e *Episode) Account() *rule.Candidate {
	c := *e.worst
	c.Number, c.Since, c.Until, c.Recovered = e.number, e.since, e.until, e.recovered
	c.FirstOutage, c.Outage, c.Spans = e.firstOutage, e.lastOutage, e.spans
	return &c
}

// continues reports whether c, of the same rule and object, is the same trouble.
func (e *Episode) continues(c *rule.Candidate, now time.Time) bool {
	was := e.latest
	switch {
	case c.Fault != was.Fault:
		return false
	case !e.active() && !c.Since.Before(e.until) && now.Sub(e.until) > flicker:
		return false
	case c.Members != nil:
		return shareOutage(c.Members, was.Members)
	case was.Outage != 0 && c.Outage > was.Outage:
		return e.active() && !was.Recovered.IsZero() && now.Sub(was.Recovered) < relapse
	}
	return true
}

func shareOutage(a, b map[string]facts.OutageID) bool {
	for node, id := range a {
		if b[node] == id {
			return true
		}
	}
	return false
}

// take continues the episode with c, and gives c the episode's number and start.
// It reports whether that changed more than the wording.
func (e *Episode) take(c *rule.Candidate, now time.Time) (changed bool) {
	was, worst := e.latest, e.worst
	if c.Since.Before(e.since) && e.number == 1 {
		e.since = c.Since // a later episode keeps its start, since its evidence may reach into the one before
	}
	if c.Outage != 0 {
		e.firstOutage, e.lastOutage = cmp.Or(e.firstOutage, c.Outage), max(e.lastOutage, c.Outage)
	}
	if c.Object.Kind == watch.KindDaemonSet {
		e.noteNodes(c, now)
	}
	if !c.Incidental || e.recovered.IsZero() { // an incidental one is not about its node's present outage
		e.recovered = c.Recovered
	}
	c.Number, c.Since = e.number, e.since
	if !c.Carried {
		e.seen = now
	}
	changed = !e.active() || was == c
	e.latest, e.worst, e.until = c, worse(e.worst, c), time.Time{}
	return changed || e.worst.Severity != worst.Severity || e.worst.Confidence != worst.Confidence ||
		e.worst.Causes != worst.Causes || len(e.worst.Nodes) != len(worst.Nodes)
}

func (e *Episode) noteNodes(c *rule.Candidate, now time.Time) {
	if e.spans == nil || !slices.Equal(c.Nodes, e.latest.Nodes) {
		from := now
		if e.spans == nil {
			from = e.since
		}
		spans := make(map[string]rule.Span, len(e.spans))
		for node, span := range e.spans {
			if span.To = cmp.Or(span.To, now); len(e.spans) < maxSpans || now.Sub(span.To) < time.Hour {
				spans[node] = span
			}
		}
		for _, node := range c.Nodes {
			spans[node] = rule.Span{From: cmp.Or(spans[node].From, from)}
		}
		e.spans = spans
	}
	c.Spans = e.spans
}

// worse picks the account to remember: the most severe, then the widest, then the later.
func worse(was, now *rule.Candidate) *rule.Candidate {
	order := cmp.Or(now.Severity.Rank()-was.Severity.Rank(), len(now.Nodes)-len(was.Nodes))
	switch {
	case now.Incidental && !was.Incidental:
		return was
	case order > 0, order == 0 && !now.Waning:
		return now
	case now.By.Revises && finding.Certainty(now.Confidence) >= finding.Certainty(was.Confidence):
		revised := *now
		revised.Severity = was.Severity
		return &revised
	}
	return was
}
