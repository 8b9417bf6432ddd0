package ui

import (
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"
)

// A canvas collects a frame, and passes on only the cells that differ from the
// last. tview clears the screen before each frame, after which tcell would send
// every character again: several kilobytes a second over the operator's slow link.
type canvas struct {
	tcell.Screen
	err          error // of Init, which tview discards
	width        int
	cells, shown []cell
	// styles holds the few that are in use. Each is several times the size of a cell.
	styles []tcell.Style
	// lost is set when tcell may have dropped what was shown.
	lost atomic.Bool
	// newest is the last key to be read, which may still be waiting behind a frame.
	newest atomic.Pointer[tcell.EventKey]
}

type cell struct {
	text  string // empty for the second half of a wide character
	style int
}

func (c *canvas) Init() error {
	c.styles, c.err = []tcell.Style{tcell.StyleDefault}, c.Screen.Init()
	return c.err
}

func (c *canvas) PollEvent() tcell.Event {
	event := c.Screen.PollEvent()
	switch event := event.(type) {
	case *tcell.EventResize:
		c.lost.Store(true)
	case *tcell.EventKey:
		c.newest.Store(event)
	}
	return event
}

func (c *canvas) Resume() error {
	c.lost.Store(true)
	return c.Screen.Resume()
}

func (c *canvas) Clear() {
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
func (c *canvas) Put(x, y int, text string, style tcell.Style) (rest string, width int) {
	first, rest, width := firstCharacter(text)
	c.PutStrStyled(x, y, first, style)
	return rest, width
}

func (c *canvas) SetContent(x, y int, r rune, combining []rune, style tcell.Style) {
	c.Put(x, y, string(r)+string(combining), style)
}

func (c *canvas) PutStrStyled(x, y int, text string, style tcell.Style) {
	look := slices.Index(c.styles, style)
	if look < 0 {
		look, c.styles = len(c.styles), append(c.styles, style)
	}
	for text != "" {
		first, rest, width := firstCharacter(text)
		if i := y*c.width + x; x >= 0 && y >= 0 && x+width <= c.width && i < len(c.cells) && width > 0 {
			c.cells[i] = cell{first, look}
			clear(c.cells[i+1 : i+width])
		}
		x, text = x+width, rest
	}
}

func (c *canvas) Show() {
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

// firstCharacter spares ASCII and our own glyphs, which are nearly all that is drawn, the rules of segmentation.
func firstCharacter(s string) (first, rest string, width int) {
	simple := func(r rune) bool { return r >= ' ' && r < 0x7f || r >= '─' && r <= '▓' }
	r, size := utf8.DecodeRuneInString(s)
	if next, _ := utf8.DecodeRuneInString(s[size:]); simple(r) && (size == len(s) || simple(next)) {
		return s[:size], s[size:], 1
	}
	first, rest, width, _ = uniseg.FirstGraphemeClusterInString(s, -1)
	return first, rest, width
}
