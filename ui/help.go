package ui

import (
	"fmt"
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/settings"
	"kubevitals/ui/term"
)

// openHelp shows the tables of keys and commands, and explains searches and timelines.
func openHelp(d *dashboard) {
	const keyWidth, usageWidth = 14, 21
	// A Static page is built once, and not again for each frame.
	d.openPage(&page.Page{Title: "Help", Static: true, Build: func(f *frame.Frame, s *page.Sheet) {
		for _, b := range bindings() {
			s.Field(keyWidth, b.label(), term.Normal.Text("%s", b.help))
		}
		s.Heading("Commands")
		for _, c := range commands() {
			s.Field(usageWidth, ":"+c.usage, term.Normal.Text("%s", c.help))
		}
		s.Heading("Settings and alerts")
		s.Paragraph(term.Normal.Text("%s", settings.Summary()))
		s.Heading("Searching")
		s.Paragraph(term.Normal.Text("Each word must match: part of a name; a state, such as cordoned or NotReady; " +
			"a role, zone, pool or version, such as v1.33; or key=value, such as zone=eu-west-1a or any label."))
		s.Heading("Timelines")
		s.Paragraph(term.Normal.Text("%s", f.Glyphs.Legend()))
		s.Paragraph(term.Normal.Text("A lag marked ~ is estimated from a timestamp."))
		s.Paragraph(term.Normal.Text("RESOLVED is a finding that has ended. " +
			"BACK is a node that follows one that you deleted."))
	}})
}

// Manual is the reference of keys and commands, in Markdown.
func Manual() string {
	var out strings.Builder
	out.WriteString("| Key | Does |\n|---|---|\n")
	for _, b := range bindings() {
		fmt.Fprintf(&out, "| `%s` | %s |\n", strings.Join(b.keyNames(), "` `"), b.help)
	}
	out.WriteString("\n| Command | Does |\n|---|---|\n")
	for _, c := range commands() {
		fmt.Fprintf(&out, "| `:%s` | %s |\n", strings.ReplaceAll(c.usage, "|", `\|`), c.help)
	}
	return out.String()
}
