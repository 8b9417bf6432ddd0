package ui

import (
	"slices"

	"github.com/gdamore/tcell/v2"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

// A row is one item of a pane or a page.
type row struct {
	// id is what the selection holds on to. A row without one cannot be selected.
	id      string
	object  watch.Ref
	finding *diagnose.Finding
	// command is what the copy key takes.
	command string
	// open, if set, is what enter does.
	open func()
	// lines is called only for rows on screen.
	lines func(width int, selected bool) []line
}

// message is a row that says why a pane is empty.
func message(l line) row {
	return row{lines: func(width int, _ bool) []line { return l.wrap(width, 0) }}
}

// A list scrolls rows and keeps a selection.
type list struct {
	rows   []row
	cursor int
	top    int
	// pinned is false until the user has acted: the selection follows the worst row.
	pinned bool

	// As last drawn.
	x, y, width, height int
	shown               []int // the row on each line
	// worded keeps rows' lines, which laying out and drawing ask for many times.
	worded map[wording][]line
}

type wording struct {
	row, width int
	selected   bool
}

// lines are row i's in a list of that width, of which the gutter takes two columns.
func (l *list) lines(i, width int) []line {
	key := wording{i, max(1, width-2), i == l.cursor}
	if l.worded == nil || len(l.worded) > 1000 {
		l.worded = map[wording][]line{}
	}
	if l.worded[key] == nil {
		l.worded[key] = l.rows[i].lines(key.width, key.selected)
	}
	return l.worded[key]
}

func (l *list) selected() row {
	if l.cursor < len(l.rows) && l.rows[l.cursor].id != "" {
		return l.rows[l.cursor]
	}
	return row{}
}

// set replaces the rows, and finds the selected one among the new.
func (l *list) set(rows []row) {
	id, visible := l.selected().id, slices.Contains(l.shown, l.cursor)
	clear(l.worded)
	l.rows, l.top = rows, min(l.top, max(0, len(rows)-1))
	if i := slices.IndexFunc(rows, func(r row) bool { return r.id == id }); l.pinned && id != "" && i >= 0 {
		l.cursor = i
	} else {
		if !l.pinned {
			l.cursor = 0
		}
		l.cursor = max(0, min(l.cursor, len(rows)-1))
		if l.selected().id == "" {
			l.cursor = max(0, either(l.next(1) >= 0, l.next(1), l.next(-1)))
		}
		visible = visible && l.pinned
	}
	if visible {
		l.reveal()
	}
}

// next finds the nearest selectable row in that direction, or -1.
func (l *list) next(direction int) int {
	for i := l.cursor + direction; i >= 0 && i < len(l.rows); i += direction {
		if l.rows[i].id != "" {
			return i
		}
	}
	return -1
}

// move goes from one selectable row to the next, and scrolls through the text between.
func (l *list) move(steps int) {
	direction := max(-1, min(1, steps))
	for range min(steps*direction, 2*l.height+2) {
		last := l.last()
		switch next := l.next(direction); {
		case next >= 0 && (direction > 0 && next <= last+1 || direction < 0 && next >= l.top-1):
			l.cursor = next
			l.reveal()
		case direction < 0 || last < len(l.rows)-1:
			l.top = max(0, l.top+direction)
		}
	}
}

func (l *list) home() {
	l.cursor, l.top = -1, 0
	l.cursor = max(0, l.next(1))
}

func (l *list) end() {
	l.cursor = len(l.rows)
	l.cursor, l.top = max(0, l.next(-1)), l.topFor(len(l.rows)-1)
}

func (l *list) heightOf(i int) int { return len(l.lines(i, l.width)) }

// last is the last row that fits whole.
func (l *list) last() int {
	i := l.top
	for used := 0; i < len(l.rows); i++ {
		used += l.heightOf(i)
		if used > l.height {
			break
		}
	}
	return max(l.top, i-1)
}

// topFor is the first row to show if row i is to be the last.
func (l *list) topFor(i int) int {
	top := i
	for used := 0; top >= 0; top-- {
		used += l.heightOf(top)
		if used > l.height {
			break
		}
	}
	return max(0, min(i, top+1))
}

func (l *list) reveal() {
	if l.cursor < len(l.rows) {
		l.top = min(l.cursor, max(l.top, l.topFor(l.cursor)))
	}
}

// needs counts its lines at that width, up to most.
func (l *list) needs(width, most int) (n int) {
	for i := 0; i < len(l.rows) && n < most; i++ {
		n += len(l.lines(i, width))
	}
	return min(n, most)
}

// draw returns how many rows are below the last one shown.
func (l *list) draw(screen tcell.Screen, g glyphs, focused bool, marks []watch.Ref) (below int) {
	if len(l.rows)-l.top < l.height { // there may be room for rows above
		l.top = min(l.top, l.topFor(len(l.rows)-1))
	}
	l.shown = l.shown[:0]
	for i := l.top; i < len(l.rows) && len(l.shown) < l.height; i++ {
		r, selected := l.rows[i], focused && i == l.cursor && l.rows[i].id != ""
		gutter := line{{bold, " "}, {bold, " "}}
		if selected {
			gutter[0].text = g.cursor
		}
		if r.id != "" && slices.Contains(marks, r.object) {
			gutter[1].text = "*"
		}
		for _, text := range l.lines(i, l.width) {
			if y := l.y + len(l.shown); len(l.shown) < l.height {
				gutter.draw(screen, l.x, y, min(2, l.width), false)
				text.draw(screen, l.x+2, y, l.width-2, selected)
				l.shown, gutter = append(l.shown, i), nil
			}
		}
	}
	return max(0, len(l.rows)-1-l.last())
}

// contains counts the title line as the list's.
func (l *list) contains(x, y int) bool {
	return x >= l.x && x < l.x+l.width && y >= l.y-1 && y < l.y+l.height
}
