package ui

import (
	"fmt"
	"math"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"kubevitals/ui/frame"
	"kubevitals/ui/pane"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch/words"
)

// Below this size only the pane in focus is shown.
const (
	minWidth  = 60
	minHeight = 12
)

// Draw lays out the whole screen.
func (d *dashboard) Draw(screen tcell.Screen) {
	_, _, width, height := d.GetRect()
	top, bottom := frame.Header(d.frame, d.hub.Demo, width), d.footer(width)
	top, bottom = top[:min(len(top), max(1, height/4))], bottom[max(0, len(bottom)-max(1, height/4)):]
	for y, l := range top {
		l.Draw(screen, 0, y, width, false)
	}
	for i, l := range bottom {
		l.Draw(screen, 0, height-len(bottom)+i, width, false)
	}
	screen.HideCursor()
	if d.prompt != nil {
		d.prompt.SetRect(0, height-1, width, 1)
		d.prompt.Draw(screen)
	}
	y, room := len(top), height-len(top)-len(bottom)
	for i := range d.panes {
		d.panes[i].Width = 0
	}
	defer d.publishWidths()
	defer d.drawUnseen(screen, y+room-1, width)
	if d.Top() != nil && len(d.unseen()) > 0 {
		room-- // so that its line covers none of the page
	}
	findings := room - 1
	d.pageHeight = room - 1
	switch p := d.Top(); {
	case p != nil:
		p.Layout(d.frame, width, d.pageHeight)
		d.drawList(screen, &p.List, p.Title, 0, y, width, room, true)
		return
	case d.Zoomed || width < minWidth || room < minHeight:
		d.drawPane(screen, d.focus, 0, y, width, room)
		if d.Zoomed {
			findings = math.MaxInt32
		}
	default:
		findings = room / 2
		d.drawGrid(screen, y, width, room, findings)
	}
	if findings != d.FindingLines {
		d.FindingLines = findings
		d.refresh()
	}
}

func (d *dashboard) publishWidths() {
	widths := make([]int, len(d.panes))
	for i := range d.panes {
		widths[i] = d.panes[i].Width
	}
	d.widths.Store(&widths)
}

// drawGrid gives the findings what they need, up to a limit. The nodes and the band of other panes share the rest.
func (d *dashboard) drawGrid(screen tcell.Screen, y, width, room, findings int) {
	upper := 1 + max(1, d.panes[0].LinesNeeded(width, findings))
	d.drawPane(screen, 0, 0, y, width, upper)
	y, room = y+upper, room-upper

	columns := d.band(width)
	each, band := (width+1)/max(1, len(columns))-1, 0
	for _, column := range columns {
		band = max(band, d.needs(column, each, room))
	}
	nodes := d.needs([]int{1}, width, room)
	band = min(band, max(room-nodes, room*2/5, min(7, room-4)))
	nodes = min(nodes, room-band)
	d.drawPane(screen, 1, 0, y, width, nodes)

	y, band = y+nodes, room-nodes
	for i, column := range columns {
		x := i * (each + 1)
		d.drawColumn(screen, column, x, y, words.Either(i == len(columns)-1, width-x, each), band)
		for line := 0; i > 0 && line < band; line++ {
			term.Track.Text("%s", d.Glyphs.Divider).Draw(screen, x-1, y+line, 1, false)
		}
	}
}

// band deals the panes below the nodes into columns. One with nothing to say has no place, unless it has the focus.
func (d *dashboard) band(width int) (columns [][]int) {
	most, dealt := max(2, width/55), 0
	for i := 2; i < len(d.panes); i++ {
		if d.panes[i].Rows.Empty && i != d.focus {
			continue
		}
		if len(columns) < most {
			columns = append(columns, nil)
		}
		columns[dealt%most] = append(columns[dealt%most], i)
		dealt++
	}
	return columns
}

// needs counts the lines of those panes, with their titles.
func (d *dashboard) needs(panes []int, width, most int) (lines int) {
	for _, i := range panes {
		lines += 1 + d.panes[i].LinesNeeded(width, most)
	}
	return lines
}

// drawColumn gives each pane what it needs, as far as that leaves those below it their share.
func (d *dashboard) drawColumn(screen tcell.Screen, panes []int, x, y, width, height int) {
	for i, index := range panes {
		own := height
		if rest := panes[i+1:]; len(rest) > 0 {
			own = min(d.needs([]int{index}, width, height), max(height-d.needs(rest, width, height), height/(1+len(rest))))
		}
		d.drawPane(screen, index, x, y, width, own)
		y, height = y+own, height-own
	}
}

func (d *dashboard) drawPane(screen tcell.Screen, i, x, y, width, height int) {
	l := &d.panes[i]
	l.Place(x, y+1, width, height-1)
	// Until the operator moves, the rows above the selection are worth more than it is.
	if !l.Pinned {
		l.Top = 0
	} else if l.Selected().ID != "" {
		l.ScrollToCursor()
	}
	d.drawList(screen, l, fmt.Sprintf("%d %s", i+1, pane.All()[i].Title(d.frame)), x, y, width, height, i == d.focus)
}

func (d *dashboard) drawList(screen tcell.Screen, l *widget.List, title string, x, y, width, height int, focused bool) {
	if height < 1 {
		return
	}
	l.Place(x, y+1, width, height-1)
	l.Draw(screen, title, d.Glyphs, focused, d.marks)
}

// current is the list that keys act on.
func (d *dashboard) current() *widget.List {
	if p := d.Top(); p != nil {
		_, _, width, _ := d.GetRect()
		p.Layout(d.frame, width, d.pageHeight)
		return &p.List
	}
	return &d.panes[d.focus]
}

// MouseHandler selects and scrolls. A double click is enter; no click applies a fix.
func (d *dashboard) MouseHandler() mouseHandler {
	return func(action tview.MouseAction, event *tcell.EventMouse, _ func(tview.Primitive)) (bool, tview.Primitive) {
		x, y := event.Position()
		steps := map[tview.MouseAction]int{tview.MouseScrollUp: -3, tview.MouseScrollDown: 3}[action]
		if steps == 0 && action != tview.MouseLeftClick && action != tview.MouseLeftDoubleClick || d.prompt != nil {
			return false, nil
		}
		for i := range d.panes {
			if d.Top() == nil && d.panes[i].Contains(x, y) {
				d.focus = i
			}
		}
		l := d.current()
		l.Pinned = true
		if steps != 0 {
			l.Move(steps)
		} else if i, found := l.SelectableAt(x, y); found {
			again := l.Cursor == i
			l.Cursor = i
			if again && action == tview.MouseLeftDoubleClick {
				d.enter()
				d.refresh()
			}
		}
		return true, nil
	}
}

type mouseHandler = func(tview.MouseAction, *tcell.EventMouse, func(tview.Primitive)) (bool, tview.Primitive)
