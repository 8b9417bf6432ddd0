package ui

import (
	"slices"
	"strings"

	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A notice is the message above the footer. It stays until the next key.
type notice struct {
	line term.Line
}

func (n *notice) show(line term.Line) { n.line = line }

func (n *notice) say(format string, args ...any) { n.show(term.Bold.Text(format, args...)) }

// showError does nothing if err is nil.
func (n *notice) showError(err error) {
	if err != nil {
		n.show(term.Bad.Text("%v", err))
	}
}

func (n *notice) clear() { n.line = nil }

func (n *notice) wrap(width int) []term.Line {
	if n.line == nil {
		return nil
	}
	return slices.Concat(term.Normal.Text(" "), n.line).Wrap(width, 1)
}

// footerLines is the notice, and then the keys that do something here.
func footerLines(d *dashboard, width int) []term.Line {
	lines := d.notice.wrap(width)
	if d.prompt.isOpen() {
		return append(lines, nil) // The prompt is drawn on this blank line.
	}
	if p := d.pages.top(); p != nil && p.Footer != nil {
		return append(lines, p.Footer().Wrap(width, 1)...)
	}
	return append(lines, fitHints(availableHints(d), width))
}

// fitHints makes a line of the hints that fit. The line always ends with the keys for help and quit.
func fitHints(hints []term.Line, width int) term.Line {
	const margin = 2
	ending := term.Hint("?", "help").And(term.Bold, "  q").And(term.Normal, " quit")
	var line term.Line
	for _, hint := range hints {
		if line.Width()+hint.Width()+ending.Width()+margin <= width {
			line = slices.Concat(line, hint, term.Normal.Text(" "))
		}
	}
	return append(line, ending...)
}

// availableHints lists the hints of the keys that work just now. A page's own hints go before the hint for search, and
// replace the usual hints for the same keys.
func availableHints(d *dashboard) []term.Line {
	var pageHints []term.Line
	var leftOut []string
	if p := d.pages.top(); p != nil {
		leftOut = []string{"t", "v"} // On a page, the footer has no room for the keys of the node table and the map.
		if p.Hints != nil {
			pageHints = p.Hints()
		}
	}
	for _, hint := range pageHints {
		key := strings.Fields(hint.String())[0]
		leftOut = append(leftOut, key)
	}
	isOnNode := d.selection().object.Kind == watch.KindNode
	var hints []term.Line
	for _, b := range bindings() {
		if b.keys == "/" {
			hints = append(hints, pageHints...)
		}
		if b.hint == "" || (b.hintsOnNodes && !isOnNode) || slices.Contains(leftOut, b.label()) {
			continue
		}
		if whyNot := b.unavailable(d); whyNot == "" {
			hints = append(hints, term.Hint(b.label(), b.hint))
		}
	}
	return hints
}
