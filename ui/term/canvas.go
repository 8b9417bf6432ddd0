package term

import (
	"slices"
	"sync/atomic"

	"github.com/gdamore/tcell/v2"
)

// A Canvas collects a frame, and passes on only the cells that differ from the
// last. tview clears the screen before each frame, after which tcell would send
// every character again: several kilobytes a second over the operator's slow link.
type Canvas struct {
	tcell.Screen
	InitErr      error // of Init, which tview discards
	width        int
	cells, shown []cell
	// styles holds the few that are in use. Each is several times the size of a cell.
	styles []tcell.Style
	// lost is set when tcell may have dropped what was shown.
	lost atomic.Bool
	// NewestKey is the last key to be read, which may still be waiting behind a frame.
	NewestKey atomic.Pointer[tcell.EventKey]
}

type cell struct {
	text  string // empty for the second half of a wide character
	style int
}

func (c *Canvas) Init() error {
	c.styles, c.InitErr = []tcell.Style{tcell.StyleDefault}, c.Screen.Init()
	return c.InitErr
}

func (c *Canvas) PollEvent() tcell.Event {
	event := c.Screen.PollEvent()
	switch event := event.(type) {
	case *tcell.EventResize:
		c.lost.Store(true)
	case *tcell.EventKey:
		c.NewestKey.Store(event)
	}
	return event
}

func (c *Canvas) Resume() error {
	c.lost.Store(true)
	return c.Screen.Resume()
}

func (c *Canvas) Clear() {
	width, height := c.Size()
	if width != c.width {
		c.shown = nil
	}
	c.width, c.cells = width, slices.Grow(c.cells[:0], width*height)[:width*height]
	for i := range c.cells {
		c.cells[i] = cell{text: " "}
	}
}

// Put is for tview's input field.
func (c *Canvas) Put(x, y int, text string, look tcell.Style) (rest string, width int) {
	first, rest, width := FirstCharacter(text)
	c.PutStrStyled(x, y, first, look)
	return rest, width
}

func (c *Canvas) SetContent(x, y int, r rune, combining []rune, look tcell.Style) {
	c.Put(x, y, string(r)+string(combining), look)
}

func (c *Canvas) PutStrStyled(x, y int, text string, look tcell.Style) {
	index := slices.Index(c.styles, look)
	if index < 0 {
		index, c.styles = len(c.styles), append(c.styles, look)
	}
	for text != "" {
		first, rest, width := FirstCharacter(text)
		if i := y*c.width + x; x >= 0 && y >= 0 && x+width <= c.width && i < len(c.cells) && width > 0 {
			c.cells[i] = cell{first, index}
			clear(c.cells[i+1 : i+width])
		}
		x, text = x+width, rest
	}
}

func (c *Canvas) Show() {
	if c.lost.Swap(false) {
		c.shown = nil
	}
	for i, want := range c.cells {
		if want.text != "" && (i >= len(c.shown) || want != c.shown[i]) {
			c.Screen.Put(i%c.width, i/c.width, want.text, c.styles[want.style])
		}
	}
	c.shown = append(c.shown[:0], c.cells...)
	c.Screen.Show()
}
