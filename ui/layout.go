package ui

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"
)

// Below this size only the pane in focus is shown.
const (
	minWidth  = 60
	minHeight = 12
)

// Draw lays out the whole screen.
func (d *dashboard) Draw(screen tcell.Screen) {
	_, _, width, height := d.GetRect()
	top, bottom := d.header(width), d.footer(width)
	top, bottom = top[:min(len(top), max(1, height/4))], bottom[max(0, len(bottom)-max(1, height/4)):]
	for y, l := range top {
		l.draw(screen, 0, y, width, false)
	}
	for i, l := range bottom {
		l.draw(screen, 0, height-len(bottom)+i, width, false)
	}
	screen.HideCursor()
	if d.prompt != nil {
		d.prompt.SetRect(0, height-1, width, 1)
		d.prompt.Draw(screen)
	}
	y, room := len(top), height-len(top)-len(bottom)
	for i := range d.panes {
		d.panes[i].width = 0
	}
	findings := room - 1
	switch p := d.top(); {
	case p != nil:
		p.layout(d.frame, width)
		d.drawList(screen, &p.list, p.title, 0, y, width, room, true)
		return
	case d.zoomed || width < minWidth || room < minHeight:
		d.drawPane(screen, d.focus, 0, y, width, room)
		if d.zoomed {
			findings = math.MaxInt32
		}
	default:
		findings = room * 11 / 20
		d.drawGrid(screen, y, width, room, findings)
	}
	if findings != d.room {
		d.room = findings
		d.refresh()
	}
}

// drawGrid gives the findings what they need, up to a limit, and the nodes the rest.
func (d *dashboard) drawGrid(screen tcell.Screen, y, width, room, findings int) {
	left := width / 2
	right := width - left - 1
	upper := 1 + max(2, d.panes[0].needs(width, findings))
	lower := 1 + max(d.panes[3].needs(left, max(3, (room-upper)/3)), d.panes[4].needs(right, max(3, (room-upper)/3)))
	middle := room - upper - lower
	if spare := middle - 1 - max(d.panes[1].rows.count, 4); spare > 0 {
		middle, lower = middle-spare, lower+spare
	}
	d.drawPane(screen, 0, 0, y, width, upper)
	for band, height := range []int{middle, lower} {
		at := y + upper + band*middle
		d.drawPane(screen, 1+2*band, 0, at, left, height)
		d.drawPane(screen, 2+2*band, left+1, at, right, height)
		for i := range height {
			text(faint, "%s", d.glyphs.divider).draw(screen, left, at+i, 1, false)
		}
	}
}

func (d *dashboard) drawPane(screen tcell.Screen, i, x, y, width, height int) {
	l := &d.panes[i]
	l.width, l.height = width, height-1
	if l.selected().id != "" {
		l.reveal()
	}
	d.drawList(screen, l, fmt.Sprintf("%d %s", i+1, panes[i].title(d.frame)), x, y, width, height, i == d.focus)
}

func (d *dashboard) drawList(screen tcell.Screen, l *list, title string, x, y, width, height int, focused bool) {
	if height < 1 {
		return
	}
	l.x, l.y, l.width, l.height = x, y+1, width, height-1
	var more line
	if below := l.draw(screen, d.glyphs, focused, d.marks); below > 0 {
		more = text(faint, " %d more ", below)
	}
	head := text(faint, "%s", d.glyphs.rule).and(either(focused, accent, normal), " %s ", title).clip(width - more.width())
	if focused {
		head = text(faint, "%s", d.glyphs.rule).and(bold, "[%s]", title).clip(width - more.width())
	}
	slices.Concat(head.and(faint, "%s", strings.Repeat(d.glyphs.rule, max(0, width-head.width()-more.width()))), more).draw(screen, x, y, width, false)
}

// current is the list that keys act on.
func (d *dashboard) current() *list {
	if p := d.top(); p != nil {
		_, _, width, _ := d.GetRect()
		p.layout(d.frame, width)
		return &p.list
	}
	return &d.panes[d.focus]
}

// MouseHandler selects and scrolls. A double click is enter; no click applies a fix.
func (d *dashboard) MouseHandler() func(tview.MouseAction, *tcell.EventMouse, func(tview.Primitive)) (bool, tview.Primitive) {
	return func(action tview.MouseAction, event *tcell.EventMouse, _ func(tview.Primitive)) (bool, tview.Primitive) {
		x, y := event.Position()
		steps := map[tview.MouseAction]int{tview.MouseScrollUp: -3, tview.MouseScrollDown: 3}[action]
		if steps == 0 && action != tview.MouseLeftClick && action != tview.MouseLeftDoubleClick || d.prompt != nil {
			return false, nil
		}
		for i := range d.panes {
			if d.top() == nil && d.panes[i].contains(x, y) {
				d.focus = i
			}
		}
		l := d.current()
		l.pinned = true
		if i := y - l.y; steps != 0 {
			l.move(steps)
		} else if l.contains(x, y) && i >= 0 && i < len(l.shown) && l.shown[i] < l.rows.count && l.rows.at(l.shown[i]).id != "" {
			again := l.cursor == l.shown[i]
			l.cursor = l.shown[i]
			if again && action == tview.MouseLeftDoubleClick {
				d.enter()
			}
		}
		return true, nil
	}
}
