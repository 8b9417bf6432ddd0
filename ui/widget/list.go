package widget

import (
	"slices"

	"kubevitals/ui/term"
)

// A List scrolls rows and keeps a selection.
type List struct {
	Rows Rows
	// Cursor is the index of the selected row, and Top is the index of the first row on screen.
	Cursor, Top int
	// Pinned is set once the user has acted on the list. Until then the cursor stays on the first row, which is the worst.
	Pinned bool

	// These give the area of the rows, below the title and the header, as Place last set it.
	X, Y, Width, Height int
	// headerHeight is 1 if Place found room for the header, and otherwise 0.
	headerHeight int
	// rowOnLine holds the index of the row on each line, as last drawn.
	rowOnLine []int
	// rendered caches the lines of rows, which laying out and drawing ask for many times.
	rendered map[renderKey][]term.Line
}

// A renderKey is all that a row's lines depend on.
type renderKey struct {
	row, width int
	selected   bool
}

const (
	// Gutter is the width of the cursor and the mark, left of each row.
	Gutter = 2
	// maxRendered bounds the cache of rendered rows.
	maxRendered = 1000

	// The directions in which the cursor moves.
	up   = -1
	down = 1
)

// Selected returns the row under the cursor, or the zero Row if no row can be selected.
func (l *List) Selected() Row {
	if l.Cursor >= l.Rows.Count {
		return Row{}
	}
	row := l.Rows.At(l.Cursor)
	if !row.selectable() {
		return Row{}
	}
	return row
}

// SetRows replaces the rows. In a pinned list, the cursor follows its row to the row's new place.
func (l *List) SetRows(rows Rows) {
	selectedID := l.Selected().ID
	cursorWasOnScreen := slices.Contains(l.rowOnLine, l.Cursor)
	clear(l.rendered)
	l.Rows = rows
	l.Top = min(l.Top, max(0, rows.Count-1))
	if !l.Pinned {
		l.selectNear(0)
		return
	}
	index := -1
	if selectedID != "" {
		index = rows.indexOf(selectedID, l.Cursor)
	}
	if index < 0 { // The row is gone, so a neighbour takes its place.
		index = l.Cursor
	}
	l.selectNear(index)
	if cursorWasOnScreen {
		l.ScrollToCursor()
	}
}

// DropRows frees the rows, and keeps only which one is selected. Call SetRows before the list is drawn again.
func (l *List) DropRows() {
	selected := MessageRow(nil)
	selected.ID = l.Selected().ID
	selected.Object = l.Selected().Object
	l.Rows = Rows{Count: l.Cursor + 1, At: func(int) Row { return selected }}
}

// Select pins the cursor to the row with that ID, and reports whether there is one.
func (l *List) Select(id string) bool {
	index := l.Rows.indexOf(id, 0)
	if index >= 0 {
		l.Cursor = index
		l.Pinned = true
	}
	return index >= 0
}

// selectNear puts the cursor on the first selectable row from index on or, failing that, on the last before it.
func (l *List) selectNear(index int) {
	l.Cursor = max(0, min(index, l.Rows.Count-1))
	if l.Selected().selectable() {
		return
	}
	nearest := l.nextSelectable(down)
	if nearest < 0 {
		nearest = l.nextSelectable(up)
	}
	l.Cursor = max(0, nearest)
}

// nextSelectable returns the index of the nearest selectable row above or below the cursor, or -1.
func (l *List) nextSelectable(direction int) int {
	for i := l.Cursor + direction; i >= 0 && i < l.Rows.Count; i += direction {
		if l.Rows.At(i).selectable() {
			return i
		}
	}
	return -1
}

// Move takes that many steps down, or up if steps is negative. A step goes to the next selectable row if that row is on
// screen or just outside. Otherwise it scrolls by one row, so that the text in between can be read.
// One call takes no more steps than about two screens have lines.
func (l *List) Move(steps int) {
	// Only one of the two loops runs, since a range over a negative number is empty.
	maxSteps := 2*l.Height + 2
	for range min(steps, maxSteps) {
		l.stepDown()
	}
	for range min(-steps, maxSteps) {
		l.stepUp()
	}
}

func (l *List) stepDown() {
	last := l.lastOnScreen()
	next := l.nextSelectable(down)
	if next >= 0 && next <= last+1 {
		l.Cursor = next
		l.ScrollToCursor()
	} else if last < l.Rows.Count-1 {
		l.Top++
	}
}

func (l *List) stepUp() {
	next := l.nextSelectable(up)
	if next >= 0 && next >= l.Top-1 {
		l.Cursor = next
		l.ScrollToCursor()
	} else {
		l.Top = max(0, l.Top-1)
	}
}

// Home scrolls to the top, and selects the first selectable row.
func (l *List) Home() {
	l.Cursor = -1 // The search starts after the cursor, so this includes row 0.
	l.Cursor = max(0, l.nextSelectable(down))
	l.Top = 0
}

// End scrolls to the bottom, and selects the last selectable row.
func (l *List) End() {
	l.Cursor = l.Rows.Count
	last := max(0, l.nextSelectable(up))
	l.Top = l.TopWhenLast(l.Rows.Count - 1)
	l.Cursor = last
}

// ScrollToCursor scrolls as little as it takes to show the selected row.
func (l *List) ScrollToCursor() {
	if l.Cursor < l.Rows.Count {
		l.Top = min(l.Cursor, max(l.Top, l.TopWhenLast(l.Cursor)))
	}
}

// TopWhenLast returns the value of Top at which row i is the last on screen.
func (l *List) TopWhenLast(i int) int {
	used := 0
	for top := i; top >= 0; top-- {
		used += l.heightOf(top, l.Width)
		if used > l.Height {
			return min(i, top+1)
		}
	}
	return 0
}

// lastOnScreen returns the index of the last row that fits whole.
func (l *List) lastOnScreen() int {
	used := 0
	for i := l.Top; i < l.Rows.Count; i++ {
		used += l.heightOf(i, l.Width)
		if used > l.Height {
			return max(l.Top, i-1)
		}
	}
	return max(l.Top, l.Rows.Count-1)
}

// heightOf counts the lines of row i in a list of that width.
func (l *List) heightOf(i, width int) int {
	if l.Rows.SingleLine {
		return 1
	}
	return len(l.linesOf(i, width))
}

// linesOf returns the lines of row i in a list of that width.
func (l *List) linesOf(i, width int) []term.Line {
	key := renderKey{row: i, width: max(1, width-Gutter), selected: i == l.Cursor}
	if l.rendered == nil || len(l.rendered) > maxRendered {
		l.rendered = map[renderKey][]term.Line{}
	}
	if l.rendered[key] == nil {
		l.rendered[key] = l.Rows.At(i).Lines(key.width, key.selected)
	}
	return l.rendered[key]
}
