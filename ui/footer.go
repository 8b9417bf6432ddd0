package ui

import (
	"slices"
	"strings"

	"kubevitals/ui/term"
)

// footer is the latest notice, then the keys that do something here.
func (d *dashboard) footer(width int) (lines []term.Line) {
	if d.notice != nil {
		lines = slices.Concat(term.Normal.Text(" "), d.notice).Wrap(width, 1)
	}
	if d.prompt != nil {
		return append(lines, nil)
	}
	if p := d.Top(); p != nil && p.Footer != nil {
		return append(lines, p.Footer().Wrap(width, 1)...)
	}
	var hints term.Line
	last := term.Hint("?", "help").And(term.Bold, "  q").And(term.Normal, " quit")
	for _, next := range d.hints() {
		if hints.Width()+next.Width()+last.Width()+2 <= width {
			hints = slices.Concat(hints, next, term.Normal.Text(" "))
		}
	}
	return append(lines, append(hints, last...))
}

// hints puts a page's own keys before those that work everywhere, in place of any that they take over.
func (d *dashboard) hints() (all []term.Line) {
	var own []term.Line
	if p := d.Top(); p != nil && p.Hints != nil {
		own = p.Hints()
	}
	for _, b := range bindings() {
		if b.label() == "/" {
			all = append(all, own...)
		}
		taken := slices.ContainsFunc(own, func(l term.Line) bool { return strings.Fields(l.String())[0] == b.label() })
		// A page has no room for the ways to other pages.
		taken = taken || d.Top() != nil && (b.label() == "t" || b.label() == "v")
		if b.hint != "" && !taken && (b.unavailable == nil || b.unavailable(d) == "") {
			all = append(all, term.Hint(b.label(), b.hint))
		}
	}
	return all
}
