package report

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// ReachBack makes the report begin with what is remembered, for findings that include those of the past.
func (r *Report) ReachBack(d *diagnose.Diagnosis) {
	if d.Before == nil {
		return
	}
	r.From = facts.Earliest(r.From, d.Before.From)
	r.Notes = append(r.Notes, "what came before "+FormatTime(d.Before.To)+" was not seen, and is only remembered")
	r.Notes = append(r.Notes, PastSources(d)...)
}

// MentionPast adds a note on the remembered incidents of that much time, to a report that leaves them out.
func (r *Report) MentionPast(d *diagnose.Diagnosis, lookBack time.Duration) {
	incidents := d.Before.Within(lookBack)
	if len(incidents) == 0 {
		return
	}
	latest := incidents[0].Root()
	r.Notes = append(r.Notes, fmt.Sprintf("%s before this began, the latest on %s until %s; see: check --since %dh",
		words.Count(len(incidents), "incident"), latest.Object, FormatTime(latest.Until), int(lookBack.Hours())))
}

// PastSources says what each source can tell of the time before we came, and what it lacks.
func PastSources(d *diagnose.Diagnosis) []string {
	lines := []string{"the cluster keeps its events for about an hour, and after that only each condition's last change"}
	if !d.HasData(watch.Events) {
		lines[0] = "the cluster's events cannot be read, which leaves only each condition's last change"
	}
	if source := d.Optional[watch.PrometheusStream]; source != nil && source.Status.State == watch.Live {
		lines = append(lines, "Prometheus is "+source.Status.Reason)
	} else if source != nil {
		lines = append(lines, "no Prometheus: "+source.Status.Reason)
	}
	if scraped := d.Scraped(watch.PastOutages); len(scraped) > 0 {
		lines = append(lines, describeScraped(scraped)...)
	}
	if d.ProxyDenied {
		lines = append(lines, "no journal was read, since that needs get on nodes/proxy")
	}
	if d.Before != nil && d.Before.Cut {
		lines = append(lines, "there were more incidents than are kept, so the oldest are missing")
	}
	return lines
}

// describeScraped says from when a metrics server has figures, and names the first few gaps in them.
func describeScraped(scraped []watch.Span) []string {
	const maxGaps, shortestGap = 3, 10 * time.Minute
	slices.SortFunc(scraped, func(a, b watch.Span) int { return a.From.Compare(b.From) })
	var gaps []string
	for i := 1; i < len(scraped); i++ {
		if gap := (watch.Span{From: scraped[i-1].To, To: scraped[i].From}); gap.Length() >= shortestGap {
			gaps = append(gaps, "from "+FormatTime(gap.From)+" for "+words.Duration(gap.Length()))
		}
	}
	lines := []string{"its readiness was read back to " + FormatTime(scraped[0].From)}
	if len(gaps) > 0 {
		lines[0] += "; it has none " + words.List(gaps, maxGaps)
	}
	return lines
}

// Lasted is how long a finding's trouble lasted, up to now if it goes on. The screen and the reports both use it.
func Lasted(f *finding.Finding, now time.Time) string {
	if !f.Remembered.HasLength() {
		return "an unknown time"
	}
	if end := f.End(); !end.IsZero() {
		now = end
	}
	return words.Duration(now.Sub(f.Since))
}

// labelOf is the word before a finding's summary.
func labelOf(f *finding.Finding) string {
	if f.Remembered != nil {
		return "PAST"
	}
	return SeverityLabel(f.Severity)
}

// timesOf gives a finding's start, its end if it has one, and how those are known if we did not see them.
func timesOf(f *finding.Finding) string {
	since := "since " + FormatTime(f.Since)
	switch {
	case f.Remembered == nil:
		return since + untilClause(f)
	case f.Remembered.StartUnknown:
		return "until " + FormatTime(f.Until) + "; " + f.Remembered.String()
	case f.Remembered.EndUnknown:
		return since + "; " + f.Remembered.String()
	}
	return since + untilClause(f) + "; " + f.Remembered.String()
}
