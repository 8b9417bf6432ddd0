package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

// markup is what Markdown, or a ticket system on top of it, would act on. Links,
// mentions, references and emoji need no brackets, so words with those go in code spans. A time is no emoji.
var (
	markup     = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!$]")
	autolinked = regexp.MustCompile(`\S*(?:://|www\.|@|#|:\w*[A-Za-z_]\w*:|:\d{3,}:)\S*`)
)

func escape(s string) string {
	s = words.Clean(s)
	var out strings.Builder
	for {
		at := autolinked.FindStringIndex(s)
		if at == nil {
			return out.String() + markup.ReplaceAllString(s, `\$0`)
		}
		out.WriteString(markup.ReplaceAllString(s[:at[0]], `\$0`) + "`" + strings.ReplaceAll(s[at[0]:at[1]], "`", "'") + "`")
		s = s[at[1]:]
	}
}

// The limits that keep an incident to about a page, and a bad night readable. JSON has everything.
const (
	maxEvidence = 12
	maxPages    = 20
)

func (r *Report) markdown(w io.Writer) {
	fmt.Fprintf(w, "# Incident report: %s\n\n", escape(cmp.Or(r.title, r.Context)))
	fmt.Fprintf(w, "From %s to %s: %s.\n", FormatTime(r.From), FormatTime(r.To), escape(r.verdict()))
	accounts := r.accounts()
	if len(accounts) > 0 {
		fmt.Fprintf(w, "\n| %s |\n|%s\n", strings.Join(tableHeadings, " | "), strings.Repeat("---|", len(tableHeadings)))
	}
	for _, a := range accounts {
		for _, cell := range r.row(a) {
			fmt.Fprintf(w, "| %s ", escape(cell))
		}
		fmt.Fprintln(w, "|")
	}
	var limits, noted, changes []string
	for _, b := range r.Blind {
		limits = append(limits, fmt.Sprintf("Not seen: %s, %s", b.Stream, b.Reason))
	}
	for _, note := range r.Notes {
		limits = append(limits, "Note: "+note)
	}
	if len(accounts) > maxPages {
		limits = append(limits, fmt.Sprintf("Note: only the %d worst incidents are here; --incident shows another", maxPages))
	}
	bullets(w, "## Limits of this report", limits)

	pages := worst(accounts)
	for i, a := range pages {
		r.page(w, a, pages[:i])
	}
	for _, story := range Stories(r.Findings) {
		if f := story[0]; f.Severity == finding.Info {
			noted = append(noted, fmt.Sprintf("%s: %s%s", f.Object, f.Summary, untilClause(f)))
		}
	}
	bullets(w, "## Expected, or harmless", truncateList(noted, maxSymptoms))
	for _, c := range r.Changes {
		changes = append(changes, fmt.Sprintf("%s: %s. %s", FormatTime(c.At), c.Title, c.Outcome))
	}
	bullets(w, "## What was changed", words.Either(changes == nil, []string{"Nothing, through this kubevitals"}, changes))
}

// worst picks the incidents that get a page, and keeps their order.
func worst(accounts []account) []account {
	ranked := slices.SortedStableFunc(slices.Values(accounts), func(a, b account) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), len(b.Nodes)-len(a.Nodes))
	})
	return slices.SortedFunc(slices.Values(ranked[:min(len(ranked), maxPages)]), func(a, b account) int {
		return a.Number - b.Number
	})
}

func truncateList(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("And %d more; -o json lists them", len(lines)-most))
}

func bullets(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s\n\n", heading)
	}
	for _, line := range lines {
		fmt.Fprintf(w, "- %s\n", escape(line))
	}
}

// page tells one incident. It does not repeat the steps of an earlier page.
func (r *Report) page(w io.Writer, a account, earlier []account) {
	f := a.story[0]
	fmt.Fprintf(w, "\n## Incident %d: %s on %s\n\n", a.Number, f.Rule, escape(a.extent()))
	fmt.Fprintf(w, "**%s**: %s. This is %s.\n", escape(f.Object.String()), escape(f.Summary), f.Confidence)
	bullets(w, "### Timeline", r.timeline(a))
	var checks, effects []string
	for _, c := range f.Checks {
		checks = append(checks, c.Name+": "+c.Result)
	}
	bullets(w, "### What was checked", checks)
	for _, e := range effectsOf(a.story) {
		effects = append(effects, e.String())
	}
	bullets(w, "### Effects", truncateList(effects, maxSymptoms))

	again := slices.IndexFunc(earlier, func(e account) bool {
		return slices.Equal(e.story[0].Advice, f.Advice) && slices.Equal(e.story[0].Alternatives, f.Alternatives)
	})
	if again >= 0 && len(f.Advice) > 0 && len(remediesOf(f)) == 0 {
		fmt.Fprintf(w, "\nThe other causes that fit, and the advice, are those of incident %d.\n", earlier[again].Number)
		return
	}
	var others, steps []finding.Advice
	for _, o := range f.Alternatives {
		others = append(others, finding.Advice{Text: o.Cause + "; confirmed if " + o.Settle, Command: o.Command})
	}
	commands(w, "### Other causes that fit", others)
	for _, o := range remediesOf(f) {
		steps = append(steps, finding.Advice{Text: o.Title + " (" + o.Cost + ")", Command: o.Command})
	}
	commands(w, "### What can be done", append(steps, f.Advice...))
}

// timeline sets the evidence among the incident's start and end, and the changes that were made meanwhile.
func (r *Report) timeline(a account) (lines []string) {
	evidence := a.story[0].Evidence
	moments := append([]finding.Evidence{{Time: a.Start, Text: "it began"}},
		evidence[:min(len(evidence), maxEvidence)]...)
	for _, c := range a.story[0].Changes {
		moments = append(moments, finding.Evidence{Time: c.Time, Text: "changed: " + c.String()})
	}
	if more := len(evidence) - maxEvidence; more > 0 {
		moments = append(moments, finding.Evidence{Time: evidence[maxEvidence].Time, Text: fmt.Sprintf("and %d more", more)})
	}
	// A lasting cause may have brought several outages, whose times are not its own.
	outages := slices.DeleteFunc(slices.Clone(a.story[1:]), func(f *finding.Finding) bool {
		return f.Cause != a.Finding || f.Object != a.story[0].Object || f.Severity != finding.Critical || f.Active()
	})
	for _, f := range outages[:min(len(outages), maxEvidence)] {
		text := fmt.Sprintf("%s, until %s", f.Rule, brief(f.Until, f.Since))
		moments = append(moments, finding.Evidence{Time: f.Since, Text: text})
	}
	for _, c := range r.Changes {
		if !c.At.Before(a.Start) && (a.End.IsZero() || !c.At.After(a.End)) {
			moments = append(moments, finding.Evidence{Time: c.At, Text: "changed: " + c.Title})
		}
	}
	if !a.End.IsZero() {
		moments = append(moments, finding.Evidence{Time: a.End, Text: "it ended"})
	}
	slices.SortStableFunc(moments, func(a, b finding.Evidence) int { return a.Time.Compare(b.Time) })
	for _, m := range moments {
		lines = append(lines, brief(m.Time, r.To)+": "+m.Text)
	}
	return lines
}

// commands lists steps. An indented block needs no fence that its content could close.
func commands(w io.Writer, heading string, steps []finding.Advice) {
	if len(steps) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
	}
	for _, step := range steps {
		fmt.Fprintf(w, "\n- %s\n", escape(step.Text))
		if step.Command != "" {
			fmt.Fprintf(w, "\n      %s\n", words.Clean(step.Command))
		}
	}
}
