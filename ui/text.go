package ui

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
)

// A line is styled text. It holds no control characters, and no tags are read in it.
type line []span

type span struct {
	style
	text string
}

type style int

// Colour only ever repeats what the words or glyphs say.
const (
	normal style = iota
	bold
	faint
	good
	warn
	bad
	accent
	alarm
)

// The first eight colours, on the terminal's own background, read on light and dark alike.
func (s style) on(screen tcell.Screen) tcell.Style {
	out := tcell.StyleDefault.Bold(s == bold || s == bad || s == warn || s == alarm).Dim(s == faint).Reverse(s == alarm)
	if screen.Colors() == 0 {
		return out
	}
	switch s {
	case good:
		return out.Foreground(tcell.ColorGreen)
	case warn:
		return out.Foreground(tcell.ColorOlive)
	case bad, alarm:
		return out.Foreground(tcell.ColorMaroon)
	case accent:
		return out.Foreground(tcell.ColorTeal)
	}
	return out
}

func severityStyle(s diagnose.Severity) style { return []style{faint, warn, bad}[s.Rank()] }

func text(s style, format string, args ...any) line { return line(nil).and(s, format, args...) }

func (l line) and(s style, format string, args ...any) line {
	return append(slices.Clip(l), span{s, words.Clean(fmt.Sprintf(format, args...))})
}

func (l line) width() (w int) {
	for _, s := range l {
		_, cells := fitting(s.text, math.MaxInt)
		w += cells
	}
	return w
}

func (l line) String() (all string) {
	for _, s := range l {
		all += s.text
	}
	return all
}

// cut splits the line after that many bytes of its text.
func (l line) cut(n int) (head, tail line) {
	for i, s := range l {
		if n < len(s.text) {
			return append(l[:i:i], span{s.style, s.text[:n]}), append(line{{s.style, s.text[n:]}}, l[i+1:]...)
		}
		n -= len(s.text)
	}
	return l, nil
}

// fitting measures the longest start of s that fits in width cells.
func fitting(s string, width int) (bytes, cells int) {
	for bytes < len(s) {
		first, _, w := firstCharacter(s[bytes:])
		if cells+w > width {
			break
		}
		bytes, cells = bytes+len(first), cells+w
	}
	return bytes, cells
}

// clip shows that the line has been shortened, if it has.
func (l line) clip(width int) line {
	if l.width() <= width {
		return l
	}
	n, _ := fitting(l.String(), width-2)
	head, _ := l.cut(n)
	return head.and(faint, "..")
}

// wrap breaks at spaces where it can, and indents the lines after the first.
func (l line) wrap(width, indent int) (lines []line) {
	indent = min(indent, width/2)
	for width > 3 {
		all := l.String()
		n, _ := fitting(all, width)
		if n == len(all) || n <= indent && len(lines) > 0 {
			break
		}
		if space := strings.LastIndexByte(all[:n+1], ' '); space > max(indent, n/3) {
			n = space + 1
		}
		head, tail := l.cut(n)
		lines, l = append(lines, head), append(line{{normal, strings.Repeat(" ", indent)}}, tail...)
	}
	return append(lines, l)
}

// column pads a name to width. A long one loses its middle, since nodes differ at their ends.
func column(name string, width int) string {
	name = words.Clean(name)
	if r := []rune(name); len(r) > width && width > 4 {
		name = string(r[:(width-2)/3]) + ".." + string(r[len(r)-(width-2-(width-2)/3):])
	}
	return name + strings.Repeat(" ", max(0, width-uniseg.StringWidth(name)))
}

// draw fills width cells with the line.
func (l line) draw(screen tcell.Screen, x, y, width int, selected bool) {
	end := x + width
	for _, s := range l {
		look := s.on(screen)
		if selected {
			look = tcell.StyleDefault.Reverse(true)
		}
		n, cells := fitting(s.text, end-x)
		screen.PutStrStyled(x, y, s.text[:n], look)
		x += cells
	}
	if selected {
		screen.PutStrStyled(x, y, strings.Repeat(" ", max(0, end-x)), tcell.StyleDefault.Reverse(true))
	}
}

func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// either is for choosing between two words or styles in the middle of a line.
func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}
