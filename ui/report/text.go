package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
)

// maxSymptoms bounds those printed for one story. JSON has them all.
const maxSymptoms = 12

// say writes one cleaned line.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(words.Clean(fmt.Sprintf(format, args...)), " "))
}

func ending(f *diagnose.Finding) string {
	if f.Active() {
		return ""
	}
	return ", until " + stamp(f.Until)
}

func (r *Report) text(w io.Writer) {
	say(w, "%s: %s", r.Context, r.verdict())
	for _, b := range r.Blind {
		say(w, "blind: %s %s", b.Stream, b.Reason)
	}
	for _, note := range r.Notes {
		say(w, "note: %s", note)
	}
	depths := Depths(r.Findings)
	for _, story := range Stories(r.Findings) {
		f := story[0]
		say(w, "")
		say(w, "%s %s: %s", Label(f.Severity), f.Object, f.Summary)
		say(w, "     %s, %s, since %s%s", f.Rule, f.Confidence, stamp(f.Since), ending(f))
		for _, e := range f.Evidence {
			say(w, "     %s  %s", e.Time.UTC().Format(time.TimeOnly), e.Text)
		}
		for _, c := range f.Checks {
			say(w, "     checked   %s: %s", c.Name, c.Result)
		}
		for _, s := range story[1:min(len(story), 1+maxSymptoms)] {
			say(w, "     %sso: %s: %s%s", strings.Repeat("  ", depths[s.ID]-1), s.Object, s.Summary, ending(s))
		}
		if more := len(story) - 1 - maxSymptoms; more > 0 {
			say(w, "     and %d more; -o json lists them", more)
		}
		for i, o := range f.Remedies {
			say(w, "     fix       %s: %s (%s)", o.ID, o.Title, o.Cost)
			if i == 0 {
				say(w, "               $ %s", fixCommand(o, r.flags))
			}
		}
		for _, a := range f.Advice {
			say(w, "     advice    %s", a.Text)
			if a.Command != "" {
				say(w, "               $ %s", a.Command)
			}
		}
	}
}

func fixCommand(o diagnose.Offer, flags string) string {
	args := []string{"fix", strings.ToLower(o.Subject.Kind) + "/" + o.Subject.Name}
	if o.Subject.Namespace != "" {
		args = append(args, "-n", o.Subject.Namespace)
	}
	return "kubevitals " + words.Command(append(args, "--remedy", o.ID)...) + " " + flags
}

// Why writes each node's verdict.
func Why(w io.Writer, t *placement.Table, rows []placement.Row) error {
	say(w, "%s runs on %d of %s", t.Ref(), t.Running(), words.Count(t.Targets, "target node"))
	if a := t.Added; len(a.Selector) > 0 {
		say(w, "%s adds the selector %s", a.From(), words.Labels(a.Selector))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tSTATE\tREASON")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\n", words.Clean(row.Node), row.State, words.Clean(row.Reason))
	}
	return table.Flush()
}

// Label is a severity in four letters.
func Label(s diagnose.Severity) string { return strings.ToUpper(string(s)[:4]) }
