package ui

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"kubevitals/ui/term"
	"kubevitals/ui/widget"
)

var (
	// keysAboutNoRow act on no row. Any other key, but for a pane's number, pins the selection: the cursor then stays on
	// its row as the rows change, and no longer goes to the worst row.
	keysAboutNoRow = strings.Fields("+ - ? : tab shift-tab esc ctrl-z ctrl-s R J D t v / * !")
	// keysWithinFrame only move about in what is shown or open a prompt, so they need no new [frame.Frame] to be built.
	keysWithinFrame = strings.Fields("j k down up left right pgdn pgup o i < > / :")
)

// handleKey takes every key that is not part of a bracketed paste. The key goes to the prompt if one is open, and
// otherwise to the top page and then to the key table. It returns nil, so that tview does nothing more with the key.
func (d *dashboard) handleKey(e *tcell.EventKey) *tcell.EventKey {
	key := term.Key{Name: term.KeyName(e), At: e.When(), Event: e}
	previous := d.lastKey
	d.lastKey = key
	if d.prompt.isOpen() && key.Name != "ctrl-c" {
		d.handlePromptKey(key)
		return nil
	}
	viewBefore := d.view
	d.notice.clear()
	if !slices.Contains(keysAboutNoRow, key.Name) && !slices.Contains(paneKeys(), key.Name) {
		d.activeList().Pinned = true
	}
	takenByPage := false
	if p := d.pages.top(); p != nil && p.HandleKey != nil {
		takenByPage = p.HandleKey(key, previous)
	}
	if !takenByPage {
		runBinding(d, key.Name)
	}
	if d.view != viewBefore || !slices.Contains(keysWithinFrame, key.Name) {
		d.requestFrame()
	}
	return nil
}

// handlePromptKey leaves up and down to the list, so that a search can be followed by a choice.
func (d *dashboard) handlePromptKey(key term.Key) {
	if key.Name == "up" || key.Name == "down" {
		d.activeList().Pinned = true
		runBinding(d, key.Name)
		return
	}
	d.prompt.typeKey(key.Event)
}

// PasteHandler lets pasted text into a prompt, and nowhere else.
func (d *dashboard) PasteHandler() func(string, func(tview.Primitive)) {
	return func(pasted string, setFocus func(tview.Primitive)) {
		if !d.prompt.isOpen() {
			d.notice.say("Pasted text is ignored here.")
			return
		}
		d.prompt.paste(pasted, setFocus)
	}
}

type mouseHandler = func(tview.MouseAction, *tcell.EventMouse, func(tview.Primitive)) (bool, tview.Primitive)

// wheelSteps is how far one notch of the mouse wheel moves.
const wheelSteps = 3

// MouseHandler selects and scrolls. A double click is enter, and no click applies a fix.
func (d *dashboard) MouseHandler() mouseHandler {
	return func(action tview.MouseAction, event *tcell.EventMouse, _ func(tview.Primitive)) (bool, tview.Primitive) {
		if d.prompt.isOpen() {
			return false, nil
		}
		x, y := event.Position()
		switch action {
		case tview.MouseScrollUp:
			pointAt(d, x, y).Move(-wheelSteps)
		case tview.MouseScrollDown:
			pointAt(d, x, y).Move(wheelSteps)
		case tview.MouseLeftClick, tview.MouseLeftDoubleClick:
			click(d, x, y, action == tview.MouseLeftDoubleClick)
		default:
			return false, nil
		}
		return true, nil
	}
}

// pointAt gives the focus to the pane under the mouse, unless a page covers it. It pins and returns the active list.
func pointAt(d *dashboard, x, y int) *widget.List {
	if d.pages.isEmpty() {
		d.panes.focusAt(x, y)
	}
	list := d.activeList()
	list.Pinned = true
	return list
}

// click selects a row. A double click opens the row, if its first click selected that same row.
func click(d *dashboard, x, y int, double bool) {
	list := pointAt(d, x, y)
	row, found := list.SelectableAt(x, y)
	if !found {
		return
	}
	wasSelected := list.Cursor == row
	list.Cursor = row
	if double && wasSelected {
		openSelection(d)
		d.requestFrame()
	}
}
