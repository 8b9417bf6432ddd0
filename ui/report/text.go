package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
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
	say(w, "%s: %s", cmp.Or(r.title, r.Context), r.verdict())
	for _, b := range r.Blind {
		say(w, "blind: %s %s", b.Stream, b.Reason)
	}
	for _, note := range r.Notes {
		say(w, "note: %s", note)
	}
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
		symptoms := slices.DeleteFunc(slices.Clone(story[1:]), story.cites)
		for _, s := range symptoms[:min(len(symptoms), maxSymptoms)] {
			say(w, "     %sso: %s: %s%s", strings.Repeat("  ", story.Depth(s)-1), s.Object, s.Summary, ending(s))
		}
		if more := len(symptoms) - maxSymptoms; more > 0 {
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

// cites reports whether the root's evidence already says all that there is to say of a symptom.
func (s Story) cites(symptom *diagnose.Finding) bool {
	text := symptom.Object.String() + ": " + symptom.Summary
	return symptom.Active() && slices.ContainsFunc(s[0].Evidence, func(e diagnose.Evidence) bool { return e.Text == text }) &&
		!slices.ContainsFunc(s, func(f *diagnose.Finding) bool { return f.Cause == symptom.ID })
}

func fixCommand(o diagnose.Offer, flags string) string {
	args := []string{"fix", strings.ToLower(o.Subject.Kind) + "/" + o.Subject.Name}
	if o.Subject.Namespace != "" {
		args = append(args, "-n", o.Subject.Namespace)
	}
	return "kubevitals " + words.Command(append(args, "--remedy", o.ID)...) + " " + flags
}

// Label is a severity in four letters.
func Label(s diagnose.Severity) string { return strings.ToUpper(string(s)[:4]) }
