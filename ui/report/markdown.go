package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
)

// markup is what Markdown, or a ticket system on top of it, would act on. Links,
// mentions and references need no brackets, so words with those go in code spans.
var (
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!$]")
	magnetic = regexp.MustCompile(`\S*(?:://|www\.|@|#|:\w+:)\S*`)
)

func escape(s string) string {
	s = words.Clean(s)
	var out strings.Builder
	for {
		at := magnetic.FindStringIndex(s)
		if at == nil {
			return out.String() + markup.ReplaceAllString(s, `\$0`)
		}
		out.WriteString(markup.ReplaceAllString(s[:at[0]], `\$0`) + "`" + strings.ReplaceAll(s[at[0]:at[1]], "`", "'") + "`")
		s = s[at[1]:]
	}
}

// An indented block needs no fence that its content could close.
func code(w io.Writer, command string) { fmt.Fprintf(w, "\n      %s\n\n", words.Clean(command)) }

func (r *Report) markdown(w io.Writer) {
	fmt.Fprintf(w, "# Incident report: %s\n\nFrom %s to %s: %s.\n", escape(cmp.Or(r.title, r.Context)), stamp(r.From), stamp(r.To), escape(r.verdict()))
	if len(r.Blind)+len(r.Notes) > 0 {
		fmt.Fprint(w, "\n## Limits of this report\n\n")
	}
	for _, b := range r.Blind {
		fmt.Fprintf(w, "- Not seen: %s, %s\n", b.Stream, escape(b.Reason))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "- Note: %s\n", escape(note))
	}
	all := Stories(r.Findings)
	if len(all) > 0 {
		fmt.Fprint(w, "\n## What happened\n\n")
	}
	var timeline []diagnose.Evidence
	for _, story := range all {
		f := story[0]
		fmt.Fprintf(w, "- **%s**%s: %s: %s\n", f.Severity, ending(f), escape(f.Object.String()), escape(f.Summary))
		for _, f := range story[:min(len(story), 1+maxSymptoms)] {
			timeline = append(timeline, diagnose.Evidence{Time: f.Since, Text: fmt.Sprintf("began: %s on %s (%s)", f.Rule, f.Object, words.Clip(f.Summary, 100))})
			if !f.Active() {
				timeline = append(timeline, diagnose.Evidence{Time: f.Until, Text: fmt.Sprintf("ended: %s on %s", f.Rule, f.Object)})
			}
		}
	}
	for _, c := range r.Changes {
		timeline = append(timeline, diagnose.Evidence{Time: c.At, Text: "changed: " + c.Title})
	}
	slices.SortStableFunc(timeline, func(a, b diagnose.Evidence) int { return a.Time.Compare(b.Time) })
	moments(w, "## Timeline", timeline)
	for _, story := range all {
		markdownStory(w, story)
	}
	fmt.Fprint(w, "\n## What was changed\n\n")
	if len(r.Changes) == 0 {
		fmt.Fprint(w, "Nothing, through this kubevitals.\n")
	}
	for _, c := range r.Changes {
		fmt.Fprintf(w, "- %s: %s. %s\n", stamp(c.At), escape(c.Title), escape(c.Outcome))
	}
}

func moments(w io.Writer, heading string, list []diagnose.Evidence) {
	if len(list) > 0 {
		fmt.Fprintf(w, "\n%s\n\n", heading)
	}
	for _, e := range list {
		fmt.Fprintf(w, "- %s: %s\n", stamp(e.Time), escape(e.Text))
	}
}

func markdownStory(w io.Writer, story Story) {
	f := story[0]
	fmt.Fprintf(w, "\n## Cause: %s on %s\n\nFinding: %s. This is %s, since %s%s.\n", f.Rule, escape(f.Object.String()), escape(f.Summary), f.Confidence, stamp(f.Since), ending(f))
	moments(w, "### Evidence", f.Evidence)
	for _, c := range f.Checks {
		fmt.Fprintf(w, "- Checked, %s: %s\n", c.Name, escape(c.Result))
	}
	if len(story) > 1 {
		fmt.Fprint(w, "\n### Effects\n\n")
	}
	for _, s := range story[1:min(len(story), 1+maxSymptoms)] {
		fmt.Fprintf(w, "- On %s: %s\n", escape(s.Object.String()), escape(s.Summary))
	}
	if more := len(story) - 1 - maxSymptoms; more > 0 {
		fmt.Fprintf(w, "- And %d more\n", more)
	}
	if len(f.Remedies)+len(f.Advice) > 0 {
		fmt.Fprint(w, "\n### What can be done\n\n")
	}
	for _, o := range f.Remedies {
		fmt.Fprintf(w, "- %s (%s)\n", escape(o.Title), escape(o.Cost))
		code(w, o.Command)
	}
	for _, a := range f.Advice {
		fmt.Fprintf(w, "- %s\n", escape(a.Text))
		if a.Command != "" {
			code(w, a.Command)
		}
	}
}
