package term

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/gdamore/tcell/v2"
)

// A Canvas is a screen that collects a whole frame, and passes on only the cells that differ from the last frame.
// tview clears the screen before each frame, after which tcell would send every character again: several kilobytes a
// second over the operator's slow link.
type Canvas struct {
	tcell.Screen
	// InitErr is the error of Init, which tview discards.
	InitErr error
	// NewestKey is the last key that was read from the terminal. Its handling may still be waiting behind a frame.
	NewestKey atomic.Pointer[tcell.EventKey]

	width int
	// cells is the frame that is being drawn, row by row, and shown is the frame that the terminal has.
	cells, shown []cell
	// styles holds the few styles that are in use. A cell holds only an index, since a style is several times its size.
	styles []tcell.Style
	// needsRepaint is set when tcell may have dropped what was shown.
	needsRepaint atomic.Bool
}

// A cell is one position on the screen.
type cell struct {
	text  string // empty for the second half of a wide character
	style int    // an index into Canvas.styles
}

// Init initializes the terminal, and keeps the error in InitErr.
func (c *Canvas) Init() error {
	c.styles = []tcell.Style{tcell.StyleDefault}
	c.InitErr = c.Screen.Init()
	return c.InitErr
}

// PollEvent waits for the next event. It notes resizes and keys on their way to tview.
func (c *Canvas) PollEvent() tcell.Event {
	event := c.Screen.PollEvent()
	switch event := event.(type) {
	case *tcell.EventResize:
		c.needsRepaint.Store(true)
	case *tcell.EventKey:
		c.NewestKey.Store(event)
	}
	return event
}

// Resume takes the terminal back from another program.
func (c *Canvas) Resume() error {
	c.needsRepaint.Store(true)
	return c.Screen.Resume()
}

// Clear begins a blank frame. It sends nothing to the terminal.
func (c *Canvas) Clear() {
	width, height := c.Size()
	if width != c.width {
		c.shown = nil
	}
	c.width = width
	c.cells = slices.Grow(c.cells[:0], width*height)[:width*height]
	for i := range c.cells {
		c.cells[i] = cell{text: " "}
	}
}

// Put draws the first character of text. tview's input field calls it.
func (c *Canvas) Put(x, y int, text string, style tcell.Style) (rest string, width int) {
	first, rest, width := firstCharacter(text)
	c.PutStrStyled(x, y, first, style)
	return rest, width
}

// SetContent draws one character.
func (c *Canvas) SetContent(x, y int, r rune, combining []rune, style tcell.Style) {
	c.Put(x, y, string(r)+string(combining), style)
}

// PutStrStyled draws text from x on. Characters that fall outside the screen are dropped.
func (c *Canvas) PutStrStyled(x, y int, text string, style tcell.Style) {
	styleIndex := slices.Index(c.styles, style)
	if styleIndex < 0 {
		styleIndex = len(c.styles)
		c.styles = append(c.styles, style)
	}
	for text != "" {
		first, rest, width := firstCharacter(text)
		i := y*c.width + x
		fitsInRow := x >= 0 && x+width <= c.width
		rowExists := y >= 0 && i < len(c.cells)
		if fitsInRow && rowExists && width > 0 {
			c.cells[i] = cell{first, styleIndex}
			clear(c.cells[i+1 : i+width])
		}
		x += width
		text = rest
	}
}

// Show sends the cells that have changed to the terminal.
func (c *Canvas) Show() {
	repaint := c.needsRepaint.Swap(false)
	if repaint {
		c.shown = nil
	}
	for i, want := range c.cells {
		changed := i >= len(c.shown) || want != c.shown[i]
		if changed && want.text != "" {
			c.Screen.Put(i%c.width, i/c.width, want.text, c.styles[want.style])
		}
	}
	c.shown = append(c.shown[:0], c.cells...)
	c.Screen.Show()
}

// Glyphs returns the glyphs that this terminal can show.
func (c *Canvas) Glyphs() Glyphs {
	// The Linux console claims UTF-8, but its fonts lack most of the blocks.
	if c.CharacterSet() != "UTF-8" || isConsole(os.Getenv("TERM")) {
		return ASCII
	}
	return Unicode
}

// Copy asks the terminal itself to set the clipboard (OSC 52), which works over ssh.
func (c *Canvas) Copy(text string) {
	if tty, ok := c.Tty(); ok {
		fmt.Fprintf(tty, "\x1b]52;c;%s\a", base64.StdEncoding.EncodeToString([]byte(text)))
	}
}
