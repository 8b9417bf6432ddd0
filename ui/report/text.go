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

// maxSymptoms bounds the effects that are printed for one story. JSON has them all.
const maxSymptoms = 12

// writeText writes the report for a terminal: the verdict, a table if there are several incidents, and every story.
// A story is a root cause with its symptoms.
func (r *Report) writeText(w io.Writer) {
	PrintLine(w, "%s: %s", cmp.Or(r.title, r.Context), r.verdict())
	for _, b := range r.Blind {
		PrintLine(w, "blind: %s %s", b.Stream, b.Reason)
	}
	for _, note := range r.Notes {
		PrintLine(w, "note: %s", note)
	}
	numberInTable := map[string]int{}
	if incidents := r.incidentStories(); len(incidents) > 1 && !r.undated {
		r.writeTextTable(w, incidents)
		for _, in := range incidents {
			numberInTable[in.Finding] = in.Number
		}
	}
	for _, story := range Stories(r.Findings) {
		r.writeHeadline(w, story.Root(), numberInTable[story.Root().ID])
		r.writeEvidence(w, story)
		writeEffects(w, story)
		r.writeNextSteps(w, story.Root())
	}
}

func (r *Report) writeTextTable(w io.Writer, incidents []incidentStory) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n#\tSTART (UTC)\tEND\tEXTENT\tCAUSE")
	for _, in := range incidents {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n",
			in.Number, in.startText(r.To), in.endText(r.To), words.Clean(in.extent()), in.story.Root().Rule)
	}
	_ = table.Flush() // The caller's buffered writer keeps the error.
}

// writeHeadline opens a story. The incident's number is 0 if the report has no table.
func (r *Report) writeHeadline(w io.Writer, f *finding.Finding, incidentNumber int) {
	details := fmt.Sprintf("%s, %s", f.Rule, f.Confidence)
	if incidentNumber > 0 {
		details = fmt.Sprintf("incident %d, %s", incidentNumber, details)
	}
	if !r.undated {
		details += ", " + timesOf(f)
	}
	PrintLine(w, "")
	PrintLine(w, "%s %s: %s", labelOf(f), f.Object, f.Summary)
	PrintLine(w, "     %s", details)
}

func (r *Report) writeEvidence(w io.Writer, story Story) {
	root := story.Root()
	if impact := worstImpact(story); impact != nil && impact.Object == root.Object {
		for _, e := range impact.Evidence {
			PrintLine(w, "     affected  %s", e.Text)
		}
	}
	for _, e := range root.Evidence {
		PrintLine(w, "     %-8s  %s", r.evidenceTime(e), e.Text)
	}
	for _, c := range root.Changes {
		PrintLine(w, "     changed   %s %s", c.Time.UTC().Format(time.TimeOnly), c)
	}
	for _, c := range root.Checks {
		PrintLine(w, "     checked   %s: %s", c.Name, c.Result)
	}
	for _, r := range root.RuledOut {
		PrintLine(w, "     it is not %s", r)
	}
	for _, d := range truncateList(texts(root.Differences), maxDifferences) {
		PrintLine(w, "     differs   %s", d)
	}
}

// evidenceTime is a time of day or, in an undated report, an age.
func (r *Report) evidenceTime(e finding.Evidence) string {
	if !r.undated {
		return e.Time.UTC().Format(time.TimeOnly)
	}
	if age := r.To.Sub(e.Time); age > 0 {
		return words.Duration(age) + " ago"
	}
	return "now"
}

func writeEffects(w io.Writer, story Story) {
	effects := effectsOf(story)
	for _, e := range effects[:min(len(effects), maxSymptoms)] {
		PrintLine(w, "     effect    %s%s", strings.Repeat("  ", e.Depth-1), e)
	}
	if more := len(effects) - maxSymptoms; more > 0 {
		PrintLine(w, "     and %d more; -o json lists them", more)
	}
}

// writeNextSteps lists the other causes that fit, the fixes and the advice. Only the best fix gets its command.
func (r *Report) writeNextSteps(w io.Writer, f *finding.Finding) {
	writeCommand := func(command string) {
		if command != "" {
			PrintLine(w, "               $ %s", command)
		}
	}
	for _, a := range f.Alternatives {
		PrintLine(w, "     or        %s; confirmed if %s", a.Cause, a.ConfirmedIf)
		writeCommand(a.Command)
	}
	for i, o := range remediesOf(f) {
		PrintLine(w, "     fix       %s: %s (%s)", o.ID, o.Title, o.Cost)
		if i == 0 {
			writeCommand(FixCommand(o, r.clusterFlags))
		}
	}
	for _, a := range f.Advice {
		PrintLine(w, "     advice    %s", a.Text)
		writeCommand(a.Command)
	}
}

// maxDifferences bounds the differences that are printed for one finding.
const maxDifferences = 10

func texts[T fmt.Stringer](items []T) []string {
	var all []string
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}
