package widget

import (
	"strings"

	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// A Column draws one fact of each row.
type Column[T any] struct {
	Title string
	// It is left out if it cannot have MinWidth cells, and takes up to WantWidth. One that Stretches shares what is left.
	MinWidth, WantWidth int
	Stretches           bool
	// UsedWidth, if set, is how much of a width it would really fill.
	UsedWidth func(width int) int
	Cell      func(row T, width int) term.Line
	// Header, if set, is drawn in place of the title.
	Header     func(width int) term.Line
	AlignRight bool
}

// A Table lays out as many of its columns as fit, in their order. The first is always there.
type Table[T any] struct {
	Columns []Column[T]

	width  int
	widths []int
}

// ColumnsThatFit counts the columns that fit.
func (t *Table[T]) ColumnsThatFit(width int) int { return len(t.layout(width)) }

func (t *Table[T]) layout(width int) []int {
	if t.width == width && t.widths != nil {
		return t.widths
	}
	gap := gapAt(width)
	widths, spare, stretching := []int(nil), width+gap, 0
	for i, c := range t.Columns {
		if i > 0 && c.MinWidth+gap > spare {
			break
		}
		widths, spare, stretching = append(widths, c.MinWidth), spare-c.MinWidth-gap, stretching+words.Bit(c.Stretches)
	}
	for i := range widths {
		c := t.Columns[i]
		grown := max(c.MinWidth, min(c.WantWidth, c.MinWidth+spare))
		if c.UsedWidth != nil {
			grown = min(grown, max(c.UsedWidth(grown), len(c.Title)))
		}
		spare, widths[i] = spare+widths[i]-grown, grown
	}
	for i := range widths {
		if t.Columns[i].Stretches {
			widths[i] += max(0, spare) / stretching
		}
	}
	t.width, t.widths = width, widths
	return widths
}

// gapAt is wider where there is room for that.
func gapAt(width int) int { return 1 + words.Bit(width >= 150) }

func (t *Table[T]) join(width int, cell func(c Column[T], width int) term.Line) (l term.Line) {
	for i, w := range t.layout(width) {
		content := cell(t.Columns[i], w).Clip(w)
		pad := term.Span{Text: strings.Repeat(" ", max(0, w-content.Width()))}
		if i > 0 {
			l = append(l, term.Span{Text: strings.Repeat(" ", gapAt(width))})
		}
		if t.Columns[i].AlignRight {
			l = append(append(l, pad), content...)
		} else {
			l = append(append(l, content...), pad)
		}
	}
	return l
}

// Header is the line of headings.
func (t *Table[T]) Header(width int) term.Line {
	return t.join(width, func(c Column[T], width int) term.Line {
		if c.Header != nil {
			return c.Header(width)
		}
		return term.Heading.Text("%s", c.Title)
	})
}

// Line is one row's.
func (t *Table[T]) Line(row T, width int) term.Line {
	return t.join(width, func(c Column[T], width int) term.Line { return c.Cell(row, width) })
}
