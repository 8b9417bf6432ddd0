package frame

import (
	"maps"
	"slices"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A roster.Column knows the text of one fact of a row, and a widget.Column knows how wide to draw it and in which
// style. The functions of this file make the second from the first. NodeTable and DaemonSetTable choose among them.

// TableRows makes the rows of a list from a table. A row whose object is empty, such as the total of a zone, cannot be
// selected.
func TableRows[T any](t *widget.Table[T], rows []T, objectOf func(T) watch.Ref) widget.Rows {
	return widget.Rows{Count: len(rows), Header: t.Header, SingleLine: true, At: func(i int) widget.Row {
		object := objectOf(rows[i])
		return widget.Row{ID: object.String(), Object: object, Lines: func(width int, _ bool) []term.Line {
			return []term.Line{t.Line(rows[i], width)}
		}}
	}}
}

// newTable leaves out the zero columns, which the functions below return when they have nothing to show.
func newTable[T any](columns []widget.Column[T]) *widget.Table[T] {
	columns = slices.DeleteFunc(columns, func(c widget.Column[T]) bool { return c.Cell == nil })
	return &widget.Table[T]{Columns: columns}
}

// fixedStyle gives every row of a column the same style.
func fixedStyle[T any](s term.Style) func(T) term.Style { return func(T) term.Style { return s } }

// fixedColumn draws a column's text as it is, in a fixed width.
func fixedColumn[T any](c roster.Column[T], width int, styleOf func(T) term.Style) widget.Column[T] {
	width = max(width, len(c.Title))
	return widget.Column[T]{Title: c.Title, MinWidth: width, WantWidth: width, Cell: func(row T, _ int) term.Line {
		return styleOf(row).Text("%s", c.Text(row))
	}}
}

// numberColumn is a fixedColumn that is aligned on the right.
func numberColumn[T any](c roster.Column[T], width int, styleOf func(T) term.Style) widget.Column[T] {
	column := fixedColumn(c, width, styleOf)
	column.AlignRight = true
	return column
}

// maxTextWidth bounds the width of a textColumn.
const maxTextWidth = 60

// textColumn is as wide as its longest text, and is clipped to minWidth where there is no room.
func textColumn[T any](c roster.Column[T], rows []T, minWidth int, styleOf func(T) term.Style) widget.Column[T] {
	longest := longestText(c, rows)
	if longest == 0 && !c.IsChosen {
		return widget.Column[T]{}
	}
	column := fixedColumn(c, min(minWidth, longest), styleOf)
	column.WantWidth = min(longest, maxTextWidth)
	return column
}

// nameColumn is for the names of a set, such as zones. Where there is no room, the names lose the parts they share.
func nameColumn[T any](
	c roster.Column[T], names *words.NameSet, minWidth int, styleOf func(T) term.Style,
) widget.Column[T] {
	if names.Longest() == 0 {
		return widget.Column[T]{}
	}
	return widget.Column[T]{
		Title: c.Title, MinWidth: max(len(c.Title), names.Width(minWidth)), WantWidth: names.Longest(),
		UsedWidth: names.Width,
		Cell: func(row T, width int) term.Line {
			return styleOf(row).Text("%s", names.Fit(c.Text(row), width))
		},
	}
}

// nearlyFull is the share from which a gaugeColumn warns.
const nearlyFull = 0.9

// gaugeColumn draws a share as a percentage and a bar.
func gaugeColumn[T any](g term.Glyphs, c roster.Column[T]) widget.Column[T] {
	return widget.Column[T]{Title: c.Title, MinWidth: 9, WantWidth: 15, Cell: func(row T, width int) term.Line {
		share := c.Value(row)
		if share < 0 { // The share is unknown.
			return nil
		}
		textStyle := term.Normal
		barStyle := term.Accent
		if share >= nearlyFull {
			textStyle = term.Warn
			barStyle = term.Warn
		}
		return append(textStyle.Text("%4s ", c.Text(row)), g.Gauge(barStyle, share, width-len("100% "))...)
	}}
}

// distinctTexts lists the texts that the rows have in a column, each once.
func distinctTexts[T any](c roster.Column[T], rows []T) []string {
	seen := map[string]bool{}
	previous := ""
	for _, row := range rows {
		text := c.Text(row)
		if text != previous { // Most rows repeat the row before, and need no visit to the map.
			seen[text] = true
			previous = text
		}
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

// longestText is the width of the longest text that the rows have in a column.
func longestText[T any](c roster.Column[T], rows []T) (longest int) {
	for _, row := range rows {
		longest = max(longest, len(c.Text(row)))
	}
	return longest
}
