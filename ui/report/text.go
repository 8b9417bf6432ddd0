package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

// maxSymptoms bounds those printed for one story. JSON has them all.
const maxSymptoms = 12

func (r *Report) text(w io.Writer) {
	PrintLine(w, "%s: %s", cmp.Or(r.title, r.Context), r.verdict())
	for _, b := range r.Blind {
		PrintLine(w, "blind: %s %s", b.Stream, b.Reason)
	}
	for _, note := range r.Notes {
		PrintLine(w, "note: %s", note)
	}
	accounts, numbers := r.accounts(), map[string]string{}
	if len(accounts) > 1 && !r.undated {
		r.textTable(w, accounts)
		for _, a := range accounts {
			numbers[a.Finding] = fmt.Sprintf("incident %d, ", a.Number)
		}
	}
	for _, story := range Stories(r.Findings) {
		r.textStory(w, story, numbers[story[0].ID])
	}
}

func (r *Report) textTable(w io.Writer, accounts []account) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n#\tSTART (UTC)\tEND\tEXTENT\tCAUSE")
	for _, a := range accounts {
		row := r.row(a)
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", a.Number, row[1], row[2], words.Clean(a.extent()), a.story[0].Rule)
	}
	_ = table.Flush() // the caller's writer keeps the error
}

func (r *Report) timeOf(e finding.Evidence) string {
	switch age := r.To.Sub(e.Time); {
	case !r.undated:
		return e.Time.UTC().Format(time.TimeOnly)
	case age > 0:
		return fmt.Sprintf("%-8s", words.Duration(age)+" ago")
	}
	return "now     "
}

func (r *Report) textStory(w io.Writer, story Story, number string) {
	f := story[0]
	PrintLine(w, "")
	PrintLine(w, "%s %s: %s", SeverityLabel(f.Severity), f.Object, f.Summary)
	PrintLine(w, "     %s%s, %s%s%s", number, f.Rule, f.Confidence, words.Either(r.undated, "",
		", since "+FormatTime(f.Since)),
		untilClause(f))
	if impact := worstImpact(story); impact != nil && impact.Object == f.Object {
		for _, e := range impact.Evidence {
			PrintLine(w, "     affected  %s", e.Text)
		}
	}
	for _, e := range f.Evidence {
		PrintLine(w, "     %s  %s", r.timeOf(e), e.Text)
	}
	for _, c := range f.Changes {
		PrintLine(w, "     changed   %s %s", c.Time.UTC().Format(time.TimeOnly), c)
	}
	for _, c := range f.Checks {
		PrintLine(w, "     checked   %s: %s", c.Name, c.Result)
	}
	effects := effectsOf(story)
	for _, e := range effects[:min(len(effects), maxSymptoms)] {
		PrintLine(w, "     effect    %s%s", strings.Repeat("  ", e.Depth-1), e)
	}
	if more := len(effects) - maxSymptoms; more > 0 {
		PrintLine(w, "     and %d more; -o json lists them", more)
	}
	command := func(text string) {
		if text != "" {
			PrintLine(w, "               $ %s", text)
		}
	}
	for _, a := range f.Alternatives {
		PrintLine(w, "     or        %s; confirmed if %s", a.Cause, a.Settle)
		command(a.Command)
	}
	for i, o := range remediesOf(f) {
		PrintLine(w, "     fix       %s: %s (%s)", o.ID, o.Title, o.Cost)
		if i == 0 {
			command(FixCommand(o, r.flags))
		}
	}
	for _, a := range f.Advice {
		PrintLine(w, "     advice    %s", a.Text)
		command(a.Command)
	}
}

// remediesOf offers no fix for trouble that is over.
func remediesOf(f *finding.Finding) []finding.Offer {
	return words.Either(f.Active(), f.Remedies, nil)
}

// SeverityLabel is a severity in four letters.
func SeverityLabel(s finding.Severity) string { return strings.ToUpper(string(s)[:4]) }
