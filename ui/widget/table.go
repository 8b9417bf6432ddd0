package widget

import (
	"strings"

	"kubevitals/ui/term"
)

// A Column draws one fact of each row.
type Column[T any] struct {
	// Key names the column for sorting.
	Key, Title string
	// The column is left out if it cannot have MinWidth cells. It grows to WantWidth if there is room.
	MinWidth, WantWidth int
	// Stretches gives the column a share of the room that is left after that.
	Stretches bool
	// UsedWidth, if set, says how many of the cells on offer the column would really fill.
	UsedWidth func(offered int) int
	Cell      func(row T, width int) term.Line
	// Header, if set, is drawn in place of the title.
	Header     func(width int) term.Line
	AlignRight bool
}

// A Table lays out as many of its columns as fit, in their order. The first column is always there.
type Table[T any] struct {
	Columns []Column[T]

	// columnWidths caches the layout for a table of layoutWidth cells.
	layoutWidth  int
	columnWidths []int
}

// ColumnsThatFit counts the columns that a table of that width shows.
func (t *Table[T]) ColumnsThatFit(width int) int { return len(t.layout(width)) }

// layout returns the width of each column that fits.
func (t *Table[T]) layout(width int) []int {
	if t.layoutWidth == width && t.columnWidths != nil {
		return t.columnWidths
	}
	gap := columnGap(width)
	spare := width + gap // The last column has no gap after it.
	stretching := 0
	var widths []int
	// First each column gets its least width, until one no longer fits.
	for i, c := range t.Columns {
		if i > 0 && c.MinWidth+gap > spare {
			break
		}
		widths = append(widths, c.MinWidth)
		spare -= c.MinWidth + gap
		if c.Stretches {
			stretching++
		}
	}
	// The columns grow from left to right, for as long as there is room.
	for i, c := range t.Columns[:len(widths)] {
		grown := max(c.MinWidth, min(c.WantWidth, c.MinWidth+spare))
		if c.UsedWidth != nil {
			grown = min(grown, max(c.UsedWidth(grown), len(c.Title)))
		}
		spare -= grown - widths[i]
		widths[i] = grown
	}
	// The columns that stretch share what is left.
	for i, c := range t.Columns[:len(widths)] {
		if c.Stretches {
			widths[i] += max(0, spare) / stretching
		}
	}
	t.layoutWidth = width
	t.columnWidths = widths
	return widths
}

// wideTable is the width from which columns stand further apart.
const wideTable = 150

func columnGap(tableWidth int) int {
	if tableWidth >= wideTable {
		return 2
	}
	return 1
}

// Header renders the line of column titles.
func (t *Table[T]) Header(width int) term.Line {
	return t.joinCells(width, func(c Column[T], width int) term.Line {
		if c.Header != nil {
			return c.Header(width)
		}
		return term.Heading.Text("%s", c.Title)
	})
}

// Line renders one row.
func (t *Table[T]) Line(row T, width int) term.Line {
	return t.joinCells(width, func(c Column[T], width int) term.Line { return c.Cell(row, width) })
}

// joinCells makes a line of one cell for each column that fits, clipped or padded to the column's width.
func (t *Table[T]) joinCells(tableWidth int, cell func(c Column[T], width int) term.Line) term.Line {
	var line term.Line
	for i, width := range t.layout(tableWidth) {
		if i > 0 {
			line = append(line, spaces(columnGap(tableWidth)))
		}
		content := cell(t.Columns[i], width).Clip(width)
		padding := spaces(width - content.Width())
		if t.Columns[i].AlignRight {
			line = append(line, padding)
			line = append(line, content...)
		} else {
			line = append(line, content...)
			line = append(line, padding)
		}
	}
	return line
}

func spaces(count int) term.Span { return term.Span{Text: strings.Repeat(" ", max(0, count))} }
