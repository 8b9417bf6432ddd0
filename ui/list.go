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

// rows are made on demand, since a pane may have thousands and shows a few.
type rows struct {
	count int
	at    func(int) row
}

func listed(all []row) rows { return rows{len(all), func(i int) row { return all[i] }} }

// find returns the place of the row with that id, or -1. It looks first where the row was.
func (r rows) find(id string, was int) int {
	for step := range r.count {
		if i := (max(0, was) + step) % r.count; r.at(i).id == id {
			return i
		}
	}
	return -1
}

// message is a row that says why a pane is empty.
func message(l line) row {
	return row{lines: func(width int, _ bool) []line { return l.wrap(width, 0) }}
}

// A list scrolls rows and keeps a selection.
type list struct {
	rows   rows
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
		l.worded[key] = l.rows.at(i).lines(key.width, key.selected)
	}
	return l.worded[key]
}

func (l *list) selected() row {
	if l.cursor < l.rows.count && l.rows.at(l.cursor).id != "" {
		return l.rows.at(l.cursor)
	}
	return row{}
}

// set replaces the rows, and finds the selected one among the new.
func (l *list) set(all rows) {
	id, visible, i := l.selected().id, slices.Contains(l.shown, l.cursor), -1
	if l.pinned && id != "" {
		i = all.find(id, l.cursor)
	}
	clear(l.worded)
	l.rows, l.top = all, min(l.top, max(0, all.count-1))
	if i >= 0 {
		l.cursor = i
	} else {
		if !l.pinned {
			l.cursor = 0
		}
		l.cursor = max(0, min(l.cursor, all.count-1))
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
	for i := l.cursor + direction; i >= 0 && i < l.rows.count; i += direction {
		if l.rows.at(i).id != "" {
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
		case direction < 0 || last < l.rows.count-1:
			l.top = max(0, l.top+direction)
		}
	}
}

func (l *list) home() {
	l.cursor, l.top = -1, 0
	l.cursor = max(0, l.next(1))
}

func (l *list) end() {
	l.cursor = l.rows.count
	l.cursor, l.top = max(0, l.next(-1)), l.topFor(l.rows.count-1)
}

func (l *list) heightOf(i int) int { return len(l.lines(i, l.width)) }

// last is the last row that fits whole.
func (l *list) last() int {
	i := l.top
	for used := 0; i < l.rows.count; i++ {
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
	if l.cursor < l.rows.count {
		l.top = min(l.cursor, max(l.top, l.topFor(l.cursor)))
	}
}

// needs counts its lines at that width, up to most.
func (l *list) needs(width, most int) (n int) {
	for i := 0; i < l.rows.count && n < most; i++ {
		n += len(l.lines(i, width))
	}
	return min(n, most)
}

// draw returns how many rows are below the last one shown.
func (l *list) draw(screen tcell.Screen, g glyphs, focused bool, marks []watch.Ref) (below int) {
	if l.rows.count-l.top < l.height { // there may be room for rows above
		l.top = min(l.top, l.topFor(l.rows.count-1))
	}
	l.shown = l.shown[:0]
	for i := l.top; i < l.rows.count && len(l.shown) < l.height; i++ {
		r := l.rows.at(i)
		selected := focused && i == l.cursor && r.id != ""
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
	return max(0, l.rows.count-1-l.last())
}

// contains counts the title line as the list's.
func (l *list) contains(x, y int) bool {
	return x >= l.x && x < l.x+l.width && y >= l.y-1 && y < l.y+l.height
}
