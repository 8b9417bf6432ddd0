package page

import (
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch/words"
)

// Choices are what a picker offers.
type Choices struct {
	Names   []string
	Current string
	// Describe, if set, gives a few words on a name.
	Describe func(name string) string
}

// Picker lets the operator search the names, and calls choose with the name on which enter is pressed.
func Picker(title string, c Choices, choose func(name string)) *Page {
	const wrapIndent, maxAligned = 2, 24
	width := min(words.NewNameSet(c.Names).Longest(), maxAligned)
	p := &Page{Title: title + ": type to search, enter to choose", IsPicker: true, Static: true}
	p.Build = func(_ *frame.Frame, s *Sheet) {
		for _, name := range widget.Search(s.search, c.Names, func(name string) string { return name }) {
			s.lazyLink(widget.Row{ID: name, Open: func() { choose(name) }}, wrapIndent, func() term.Line {
				line := term.Normal.Text("%s", name)
				if c.Describe != nil && c.Describe(name) != "" {
					line = term.Normal.Text("%-*s", width, name).And(term.Faint, "  %s", c.Describe(name))
				}
				return line.And(term.Faint, "%s", words.Either(name == c.Current, "  (current)", ""))
			})
		}
	}
	return p
}
