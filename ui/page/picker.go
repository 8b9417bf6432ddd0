package page

import (
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch/words"
)

// Picker lets the operator search for one of the names, and choose it.
func Picker(title string, names []string, current string, choose func(string)) *Page {
	return &Page{Title: title + ": type to search, enter to choose", IsPicker: true, Static: true,
		Build: func(_ *frame.Frame, s *Sheet) {
			links(s, names, func(name string) string { return name }, func(name string) (widget.Row, func() term.Line) {
				return widget.Row{ID: name, Open: func() { choose(name) }}, func() term.Line {
					return term.Normal.Text("%s", name).And(term.Faint, "%s", words.Either(name == current, "  (current)", ""))
				}
			}, 2)
		}}
}
