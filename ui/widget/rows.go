package widget

import (
	"kubevitals/diagnose/finding"
	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A Row is one item of a pane or a page.
type Row struct {
	// ID is what the selection holds on to. A row without one cannot be selected.
	ID      string
	Object  watch.Ref
	Finding *finding.Finding
	// Command is what the copy key takes.
	Command string
	// Open, if set, is what enter does.
	Open func()
	// Lines is called only for rows on screen.
	Lines func(width int, selected bool) []term.Line
}

// Rows are made on demand, since a pane may have thousands and shows a few.
type Rows struct {
	Count int
	At    func(int) Row
	// Header, if set, stays above them.
	Header func(width int) term.Line
	// Empty means that there is nothing to say, so that a pane can give up its room.
	Empty bool
	// SingleLine means that each has one line, so that none need be worded to lay them out.
	SingleLine bool
}

// Prerender words the first of a table's rows that cannot be selected, for a list of that width. Those are totals of
// thousands, which would hold up keys if they were worded while drawing.
func (r Rows) Prerender(width int) Rows {
	const most = 12
	if !r.SingleLine || width <= Gutter {
		return r
	}
	first, rest := make([]Row, min(r.Count, most)), r.At
	for i := range first {
		if first[i] = rest(i); first[i].ID == "" {
			word := first[i].Lines
			ready := word(width-Gutter, false)
			first[i].Lines = func(asked int, _ bool) []term.Line {
				if asked == width-Gutter {
					return ready
				}
				return word(asked, false)
			}
		}
	}
	r.At = func(i int) Row {
		if i < len(first) {
			return first[i]
		}
		return rest(i)
	}
	return r
}

func RowsOf(all []Row) Rows {
	return Rows{Count: len(all), At: func(i int) Row { return all[i] }}
}

// find returns the place of the row with that id, or -1. It looks first where the row was.
func (r Rows) find(id string, was int) int {
	for step := range r.Count {
		if i := (max(0, was) + step) % r.Count; r.At(i).ID == id {
			return i
		}
	}
	return -1
}

// MessageRow is a row that says why a pane is empty.
func MessageRow(l term.Line) Row {
	return Row{Lines: func(width int, _ bool) []term.Line { return l.Wrap(width, 0) }}
}
