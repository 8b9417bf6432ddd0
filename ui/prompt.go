package ui

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A prompt is the line of input at the bottom of the screen, for a search or a command.
type prompt struct {
	// field is nil while the prompt is closed.
	field *tview.InputField
}

// maxPaste bounds the bytes that one paste adds to a prompt.
const maxPaste = 200

func (p *prompt) isOpen() bool { return p.field != nil }

func (p *prompt) close() { p.field = nil }

// open shows the prompt. onChange, if set, follows each edit. Enter accepts the text and esc does not; after either,
// the prompt closes and calls onDone.
func (p *prompt) open(label, initial string, onChange func(text string), onDone func(text string, accepted bool)) {
	field := tview.NewInputField().SetLabel(label).SetText(initial)
	field.SetFieldStyle(tcell.StyleDefault).SetLabelStyle(tcell.StyleDefault.Bold(true))
	field.SetBackgroundColor(tcell.ColorDefault)
	field.SetChangedFunc(onChange)
	field.SetDoneFunc(func(key tcell.Key) {
		if key == tcell.KeyEnter || key == tcell.KeyEscape {
			p.close()
			onDone(strings.TrimSpace(field.GetText()), key == tcell.KeyEnter)
		}
	})
	field.Focus(ignoreFocus)
	p.field = field
}

// ignoreFocus is passed where a widget may ask tview to move the focus. The dashboard keeps tview's focus itself.
func ignoreFocus(tview.Primitive) {}

func (p *prompt) typeKey(e *tcell.EventKey) { p.field.InputHandler()(e, ignoreFocus) }

func (p *prompt) paste(text string, setFocus func(tview.Primitive)) {
	p.field.PasteHandler()(words.Clip(strings.TrimSpace(words.Clean(text)), maxPaste), setFocus)
}

// draw draws the prompt on line y, if it is open.
func (p *prompt) draw(screen tcell.Screen, y, width int) {
	if p.isOpen() {
		p.field.SetRect(0, y, width, 1)
		p.field.Draw(screen)
	}
}

// askSearch opens a prompt that searches the top page, or else the panes, as the user types. Esc clears the search.
// In a picker, enter also takes the selected row, and esc closes the picker.
func askSearch(d *dashboard) {
	top := d.pages.top()
	setSearch := func(pattern string) {
		if top == nil {
			d.view.Search = pattern
			d.panes.unpinAll()
			d.requestFrame()
			return
		}
		top.Search = pattern
		top.Pinned = false      // The cursor returns to the first row.
		top.Top = 0             // The page scrolls to its start.
		top.NeedsRebuild = true // The page is built again.
	}
	inPicker := top != nil && top.IsPicker
	d.prompt.open("/", d.activeSearch(), setSearch, func(_ string, accepted bool) {
		switch {
		case inPicker && accepted:
			openSelection(d)
			d.requestFrame()
		case inPicker:
			d.pages.pop()
		case !accepted:
			setSearch("")
		default:
			openOnlyMatch(d)
		}
	})
}

// openOnlyMatch opens the object that a search has found, if it has found only one. A page that is not a list of
// objects keeps its search, and so do the panes while a finding there matches.
func openOnlyMatch(d *dashboard) {
	search := d.activeSearch()
	var found []watch.Ref
	switch top := d.pages.top(); {
	case search == "":
	case top == nil:
		for _, n := range d.frame.MatchingNodes(search, d.frame.AllNodes) {
			found = append(found, watch.NodeRef(n.Name))
		}
		for _, ds := range d.frame.MatchingDaemonSets(search) {
			found = append(found, ds.Ref())
		}
	case top.ActsOnRows:
		found = slices.DeleteFunc(matchingObjects(d), func(object watch.Ref) bool { return object.Name == "" })
	}
	if len(found) != 1 || (d.pages.isEmpty() && d.frame.Worst.HasProblem(found[0])) {
		return
	}
	openObject(d, found[0])
	d.requestFrame()
}
