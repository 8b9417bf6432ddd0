// Package widget is the list that every pane and page is, and the search through it.
package widget

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A List scrolls rows and keeps a selection.
type List struct {
	Rows   Rows
	Cursor int
	Top    int
	// Pinned is false until the user has acted: the selection follows the worst row.
	Pinned bool

	// As last drawn.
	X, Y, Width, Height int
	RowOnLine           []int // the row on each line
	headed              bool
	// worded keeps rows' lines, which laying out and drawing ask for many times.
	worded map[lineKey][]term.Line
}

type lineKey struct {
	row, width int
	selected   bool
}

// Gutter is the width of the cursor and the mark, left of each row.
const Gutter = 2

// linesOf are row i's in a list of that width.
func (l *List) linesOf(i, width int) []term.Line {
	key := lineKey{i, max(1, width-Gutter), i == l.Cursor}
	if l.worded == nil || len(l.worded) > 1000 {
		l.worded = map[lineKey][]term.Line{}
	}
	if l.worded[key] == nil {
		l.worded[key] = l.Rows.At(i).Lines(key.width, key.selected)
	}
	return l.worded[key]
}

func (l *List) Selected() Row {
	if l.Cursor < l.Rows.Count && l.Rows.At(l.Cursor).ID != "" {
		return l.Rows.At(l.Cursor)
	}
	return Row{}
}

// SetRows replaces the rows, and finds the selected one among the new.
func (l *List) SetRows(all Rows) {
	id, visible, i := l.Selected().ID, slices.Contains(l.RowOnLine, l.Cursor), -1
	if l.Pinned && id != "" {
		i = all.find(id, l.Cursor)
	}
	clear(l.worded)
	l.Rows, l.Top = all, min(l.Top, max(0, all.Count-1))
	if i >= 0 {
		l.Cursor = i
	} else {
		if !l.Pinned {
			l.Cursor = 0
		}
		l.Cursor = max(0, min(l.Cursor, all.Count-1))
		if l.Selected().ID == "" {
			l.Cursor = max(0, words.Either(l.next(1) >= 0, l.next(1), l.next(-1)))
		}
		visible = visible && l.Pinned
	}
	if visible {
		l.ScrollToCursor()
	}
}

// next finds the nearest selectable row in that direction, or -1.
func (l *List) next(direction int) int {
	for i := l.Cursor + direction; i >= 0 && i < l.Rows.Count; i += direction {
		if l.Rows.At(i).ID != "" {
			return i
		}
	}
	return -1
}

// Move goes from one selectable row to the next, and scrolls through the text between.
func (l *List) Move(steps int) {
	direction := max(-1, min(1, steps))
	for range min(steps*direction, 2*l.Height+2) {
		last := l.last()
		switch next := l.next(direction); {
		case next >= 0 && (direction > 0 && next <= last+1 || direction < 0 && next >= l.Top-1):
			l.Cursor = next
			l.ScrollToCursor()
		case direction < 0 || last < l.Rows.Count-1:
			l.Top = max(0, l.Top+direction)
		}
	}
}

func (l *List) Home() {
	l.Cursor, l.Top = -1, 0
	l.Cursor = max(0, l.next(1))
}

func (l *List) End() {
	l.Cursor = l.Rows.Count
	l.Cursor, l.Top = max(0, l.next(-1)), l.TopWhenLast(l.Rows.Count-1)
}

func (l *List) heightOf(i, width int) int {
	if l.Rows.SingleLine {
		return 1
	}
	return len(l.linesOf(i, width))
}

// last is the last row that fits whole.
func (l *List) last() int {
	i := l.Top
	for used := 0; i < l.Rows.Count; i++ {
		used += l.heightOf(i, l.Width)
		if used > l.Height {
			break
		}
	}
	return max(l.Top, i-1)
}

// TopWhenLast is the first row to show if row i is to be the last.
func (l *List) TopWhenLast(i int) int {
	top := i
	for used := 0; top >= 0; top-- {
		used += l.heightOf(top, l.Width)
		if used > l.Height {
			break
		}
	}
	return max(0, min(i, top+1))
}

func (l *List) ScrollToCursor() {
	if l.Cursor < l.Rows.Count {
		l.Top = min(l.Cursor, max(l.Top, l.TopWhenLast(l.Cursor)))
	}
}

// LinesNeeded counts its lines at that width, with its headings, up to most.
func (l *List) LinesNeeded(width, most int) int {
	n := words.Bit(l.Rows.Header != nil)
	for i := 0; i < l.Rows.Count && n < most; i++ {
		n += l.heightOf(i, width)
	}
	return min(n, most)
}

// Place gives it the lines from y on. The headings take the first, unless that would leave too few rows.
func (l *List) Place(x, y, width, height int) {
	l.headed = l.Rows.Header != nil && height > min(2, l.Rows.Count)
	l.X, l.Y, l.Width, l.Height = x, y+words.Bit(l.headed), width, height-words.Bit(l.headed)
}

// Draw returns how many rows are below the last one shown.
func (l *List) Draw(screen tcell.Screen, g term.Glyphs, focused bool, marks []watch.Ref) (below int) {
	if l.Rows.Count-l.Top < l.Height { // there may be room for rows above
		l.Top = min(l.Top, l.TopWhenLast(l.Rows.Count-1))
	}
	if l.headed {
		l.Rows.Header(max(1, l.Width-Gutter)).Draw(screen, l.X+Gutter, l.Y-1, l.Width-Gutter, false)
	}
	l.RowOnLine = l.RowOnLine[:0]
	for i := l.Top; i < l.Rows.Count && len(l.RowOnLine) < l.Height; i++ {
		r := l.Rows.At(i)
		selected := focused && i == l.Cursor && r.ID != ""
		signs := term.Bold.Text(" ").And(term.Bold, " ")
		if selected {
			signs[0].Text = g.Cursor
		}
		if r.ID != "" && slices.Contains(marks, r.Object) {
			signs[1].Text = "*"
		}
		for _, text := range l.linesOf(i, l.Width) {
			if y := l.Y + len(l.RowOnLine); len(l.RowOnLine) < l.Height {
				signs.Draw(screen, l.X, y, min(Gutter, l.Width), false)
				text.Draw(screen, l.X+Gutter, y, l.Width-Gutter, selected)
				l.RowOnLine, signs = append(l.RowOnLine, i), nil
			}
		}
	}
	return max(0, l.Rows.Count-1-l.last())
}

// Contains counts the title and the headings as the list's.
func (l *List) Contains(x, y int) bool {
	return x >= l.X && x < l.X+l.Width && y >= l.Y-1-words.Bit(l.headed) && y < l.Y+l.Height
}

// DrawTitled draws the rows where Place has put them, and a rule with the title on the line above.
func (l *List) DrawTitled(screen tcell.Screen, title string, g term.Glyphs, focused bool, marks []watch.Ref) {
	var more term.Line
	if below := l.Draw(screen, g, focused, marks); below > 0 {
		more = term.Faint.Text(" %d more ", below)
	}
	head := term.Track.Text("%s", g.Rule).
		And(words.Either(focused, term.Bold, term.Normal), words.Either(focused, "[%s]", " %s "), title).
		Clip(l.Width - more.Width())
	slices.Concat(head.And(term.Track, "%s", strings.Repeat(g.Rule, max(0, l.Width-head.Width()-more.Width()))),
		more).Draw(screen, l.X, l.Y-1-words.Bit(l.headed), l.Width, false)
}
