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

// This file draws the columns of nodes and DaemonSets, the same in panes and pages.

// plain draws a column's text as it is, in a fixed width.
func plain[T any](c roster.Column[T], width int, look func(T) term.Style) widget.Column[T] {
	width = max(width, len(c.Title))
	return widget.Column[T]{Title: c.Title, MinWidth: width, WantWidth: width, Cell: func(row T, _ int) term.Line {
		return look(row).Text("%s", c.Text(row))
	}}
}

func figure[T any](c roster.Column[T], width int, look func(T) term.Style) widget.Column[T] {
	column := plain(c, width, look)
	column.AlignRight = true
	return column
}

func always[T any](s term.Style) func(T) term.Style { return func(T) term.Style { return s } }

// values lists what the rows have in a column of text.
func values[T any](c roster.Column[T], rows []T) []string {
	seen, last := map[string]bool{}, ""
	for _, row := range rows {
		if text := c.Text(row); text != last { // most are like the one before
			seen[text], last = true, text
		}
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

// prose is as wide as its longest text, and is cut where there is no room. It has no width if it has no text.
func prose[T any](c roster.Column[T], rows []T, least int, look func(T) term.Style) widget.Column[T] {
	longest := words.NewNameSet(values(c, rows)).Longest()
	if longest == 0 {
		return widget.Column[T]{}
	}
	column := plain(c, min(least, longest), look)
	column.WantWidth = min(longest, 60)
	return column
}

// named is for names of a set, such as zones, which lose what they share where there is no room.
func named[T any](c roster.Column[T], set *words.NameSet, least int, look func(T) term.Style) widget.Column[T] {
	if set.Longest() == 0 {
		return widget.Column[T]{}
	}
	return widget.Column[T]{
		Title: c.Title, MinWidth: max(len(c.Title), set.Width(least)), WantWidth: set.Longest(), UsedWidth: set.Width,
		Cell: func(row T, width int) term.Line { return look(row).Text("%s", set.Fit(c.Text(row), width)) },
	}
}

// gauge draws a share, and warns as it nears the whole.
func gauge[T any](g term.Glyphs, c roster.Column[T]) widget.Column[T] {
	return widget.Column[T]{Title: c.Title, MinWidth: 9, WantWidth: 15, Cell: func(row T, width int) term.Line {
		share := c.Value(row)
		if share < 0 {
			return nil
		}
		look := words.Either(share >= 0.9, term.Warn, term.Accent)
		return append(words.Either(share >= 0.9, look, term.Normal).Text("%4s ", c.Text(row)),
			g.Gauge(look, share, width-5)...)
	}}
}

// of makes a table of the columns that have anything to show.
func of[T any](columns []widget.Column[T]) *widget.Table[T] {
	return &widget.Table[T]{Columns: slices.DeleteFunc(columns, func(c widget.Column[T]) bool { return c.Cell == nil })}
}

// TableRows makes a list of a table. A row whose object has no name, such as a total, cannot be selected.
func TableRows[T any](t *widget.Table[T], rows []T, object func(T) watch.Ref) widget.Rows {
	return widget.Rows{Count: len(rows), Header: t.Header, SingleLine: true, At: func(i int) widget.Row {
		ref := object(rows[i])
		return widget.Row{ID: ref.String(), Object: ref, Lines: func(width int, _ bool) []term.Line {
			return []term.Line{t.Line(rows[i], width)}
		}}
	}}
}
