package ui

import (
	"slices"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"
)

// A canvas collects a frame, and passes on only the cells that differ. tview
// clears the screen before each frame, after which tcell would send every
// character again: several kilobytes a second over the operator's slow link.
type canvas struct {
	tcell.Screen
	err   error // of Init, which tview discards
	width int
	cells []cell
}

type cell struct {
	text  string // empty for the second half of a wide character
	style tcell.Style
}

func (c *canvas) Init() error {
	c.err = c.Screen.Init()
	return c.err
}

func (c *canvas) Clear() {
	width, height := c.Size()
	c.width, c.cells = width, slices.Grow(c.cells[:0], width*height)[:width*height]
	for i := range c.cells {
		c.cells[i] = cell{text: " "}
	}
}

func (c *canvas) Put(x, y int, text string, style tcell.Style) (rest string, width int) {
	first, rest, width := firstCharacter(text)
	if i := y*c.width + x; x >= 0 && y >= 0 && x+width <= c.width && i < len(c.cells) && width > 0 {
		c.cells[i] = cell{first, style}
		clear(c.cells[i+1 : i+width])
	}
	return rest, width
}

func (c *canvas) SetContent(x, y int, r rune, combining []rune, style tcell.Style) {
	c.Put(x, y, string(r)+string(combining), style)
}

func (c *canvas) Show() {
	for i, want := range c.cells {
		x, y := i%c.width, i/c.width
		if text, style, _ := c.Get(x, y); want.text != "" && (text != want.text || style != want.style) {
			c.Screen.Put(x, y, want.text, want.style)
		}
	}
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
