package ui

import (
	"fmt"
	"strings"
)

func (d *dashboard) showHelp() {
	d.push(&page{title: "Help", fixed: true, build: func(f *frame, s *sheet) {
		for _, b := range bindings() {
			s.pair(14, b.label(), text(normal, "%s", b.help))
		}
		s.heading("Commands")
		for _, c := range commands() {
			s.pair(18, ":"+c.usage, text(normal, "%s", c.help))
		}
		s.heading("Timelines")
		s.para(text(normal, "%s", f.glyphs.legend()))
		s.para(text(normal, "A lag marked ~ is estimated from a timestamp. (+3) after a finding counts symptoms that enter shows."))
		s.para(text(normal, "OVER is a finding that has ended. BACK is a node that follows one that you deleted."))
	}})
}

// Manual is the reference of keys and commands, in Markdown.
func Manual() string {
	var out strings.Builder
	out.WriteString("| Key | Does |\n|---|---|\n")
	for _, b := range bindings() {
		fmt.Fprintf(&out, "| `%s` | %s |\n", strings.Join(b.keys, "` `"), b.help)
	}
	out.WriteString("\n| Command | Does |\n|---|---|\n")
	for _, c := range commands() {
		fmt.Fprintf(&out, "| `:%s` | %s |\n", c.usage, c.help)
	}
	return out.String()
}
