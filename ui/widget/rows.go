// Package widget holds the parts that every pane and page is made of.
//
// A pane or a page supplies [Rows], which turn into text only when they are on screen. A [List] scrolls those rows and
// keeps the selection on the same object as they change. A [Table] lays a row out in as many columns as fit, and
// [Search] finds items by a part of their name.
package widget

import (
	"kubevitals/diagnose/finding"
	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A Row is one item of a pane or a page. It may take several lines.
type Row struct {
	// ID identifies the row from one frame to the next. A row without an ID cannot be selected.
	ID string
	// Object and Finding are what the row is about, if anything.
	Object  watch.Ref
	Finding *finding.Finding
	// Command is what the copy key copies.
	Command string
	// Open, if set, is what enter does.
	Open func()
	// Lines renders the row. It is called only for rows on screen.
	Lines func(width int, selected bool) []term.Line
}

func (r Row) selectable() bool { return r.ID != "" }

// MessageRow is a row of text that cannot be selected, such as the reason why a pane is empty.
func MessageRow(l term.Line) Row {
	return Row{Lines: func(width int, _ bool) []term.Line { return l.Wrap(width, 0) }}
}

// Rows is a sequence of rows that are made on demand, since a pane may have thousands and shows a few.
type Rows struct {
	Count int
	At    func(int) Row
	// Header, if set, renders a line that stays above the rows.
	Header func(width int) term.Line
	// Empty means that the rows only say that there is nothing to show, so that their pane can give up its room.
	Empty bool
	// Quiet, if set, is all that the rows have to say, so that a pane which is short of room can show only its title.
	Quiet string
	// SingleLine means that each row has one line, so that the layout need not render any row.
	SingleLine bool
}

// RowsOf wraps rows that have been made already.
func RowsOf(rows []Row) Rows {
	return Rows{Count: len(rows), At: func(i int) Row { return rows[i] }}
}

// maxPrerendered is how many rows at the top of a table Prerender looks at.
const maxPrerendered = 12

// Prerender renders, for a list of that width, the rows at the top of a table that cannot be selected. Such rows sum up
// thousands of nodes, and would hold up keys if they were rendered while drawing.
func (r Rows) Prerender(listWidth int) Rows {
	if !r.SingleLine || listWidth <= Gutter {
		return r
	}
	makeRow := r.At
	top := make([]Row, min(r.Count, maxPrerendered))
	for i := range top {
		top[i] = makeRow(i)
		if !top[i].selectable() {
			top[i] = prerendered(top[i], listWidth-Gutter) // The gutter holds the cursor and the mark.
		}
	}
	r.At = func(i int) Row {
		if i < len(top) {
			return top[i]
		}
		return makeRow(i)
	}
	return r
}

// prerendered returns the row with its lines ready for one width. Any other width is rendered on demand.
func prerendered(row Row, readyWidth int) Row {
	render := row.Lines
	const selected = false // Only rows that cannot be selected are rendered ahead.
	ready := render(readyWidth, selected)
	row.Lines = func(width int, _ bool) []term.Line {
		if width == readyWidth {
			return ready
		}
		return render(width, selected)
	}
	return row
}

// indexOf returns the index of the row with that ID, or -1. The search begins at hint, where the row last was.
func (r Rows) indexOf(id string, hint int) int {
	for step := range r.Count {
		i := (max(0, hint) + step) % r.Count
		if r.At(i).ID == id {
			return i
		}
	}
	return -1
}
