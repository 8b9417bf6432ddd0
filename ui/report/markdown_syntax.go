package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

var (
	// markup matches the characters that Markdown, or a ticket system on top of it, would act on.
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!$]")
	// autolinked matches a word with a link, a mention, a reference or an emoji. These act without any markup, so such a
	// word goes in a code span. A time such as 03:12:05 is no emoji.
	autolinked = regexp.MustCompile(`\S*(?:://|www\.|@|#|:\w*[A-Za-z_]\w*:|:\d{3,}:)\S*`)
)

// escapeMarkdown makes text from a cluster show as it is.
func escapeMarkdown(text string) string {
	rest := words.Clean(text)
	var out strings.Builder
	for {
		match := autolinked.FindStringIndex(rest)
		if match == nil {
			return out.String() + escapeMarkup(rest)
		}
		start := match[0]
		end := match[1]
		out.WriteString(escapeMarkup(rest[:start]))
		out.WriteString("`" + strings.ReplaceAll(rest[start:end], "`", "'") + "`")
		rest = rest[end:]
	}
}

func escapeMarkup(text string) string { return markup.ReplaceAllString(text, `\$0`) }

// writeBullets writes a heading and a list. It writes nothing if the list is empty.
func writeBullets(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s\n\n", heading)
	}
	for _, line := range lines {
		fmt.Fprintf(w, "- %s\n", escapeMarkdown(line))
	}
}

// writeSteps is writeBullets for steps that may have a command. A command goes in an indented block, because its text
// could close a fence.
func writeSteps(w io.Writer, heading string, steps []finding.Advice) {
	if len(steps) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
	}
	for _, step := range steps {
		fmt.Fprintf(w, "\n- %s\n", escapeMarkdown(step.Text))
		if step.Command != "" {
			fmt.Fprintf(w, "\n      %s\n", words.Clean(step.Command))
		}
	}
}
