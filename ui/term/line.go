package term

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

// This file is text with a look, measured and drawn cell by cell.

// A Line is styled text. It holds no control characters, and no tags are read in it.
type Line []Span

type Span struct {
	Style Style
	Text  string
}

type Style int

// Colour only ever repeats what the words or glyphs say.
const (
	Normal Style = iota
	Bold
	Faint
	Good
	Warn
	Bad
	Accent
	Alarm
	Heading
	// Cursor marks one cell as the chosen one.
	Cursor
	// Track is the empty part of a gauge, and rules.
	Track
)

// The background is always the terminal's own, which may be light or dark. Where there are 256 colours, these are
// middle tones that read on both; the terminal's own yellow and cyan often do not.
var (
	basic = map[Style]tcell.Color{
		Good: tcell.ColorGreen, Warn: tcell.ColorOlive, Bad: tcell.ColorMaroon, Alarm: tcell.ColorMaroon,
		Accent: tcell.ColorTeal,
	}
	middle = map[Style]tcell.Color{
		Good: tcell.Color71, Warn: tcell.Color172, Bad: tcell.Color167, Alarm: tcell.Color167, Accent: tcell.Color32,
		Faint: tcell.Color244, Heading: tcell.Color67, Track: tcell.Color243,
	}
)

func (s Style) on(screen tcell.Screen) tcell.Style {
	out := tcell.StyleDefault.Bold(s == Bold || s == Bad || s == Warn || s == Alarm || s == Heading).
		Reverse(s == Alarm || s == Cursor)
	switch colors := screen.Colors(); {
	case colors >= 256:
		return out.Foreground(middle[s])
	case colors > 0:
		out = out.Foreground(basic[s])
	}
	return out.Dim(s == Faint || s == Track)
}

func SeverityStyle(s finding.Severity) Style { return []Style{Faint, Warn, Bad}[s.Rank()] }

// Text starts a line.
func (s Style) Text(format string, args ...any) Line { return Line(nil).And(s, format, args...) }

// And continues a line.
func (l Line) And(s Style, format string, args ...any) Line {
	return append(slices.Clip(l), Span{Style: s, Text: words.Clean(fmt.Sprintf(format, args...))})
}

func (l Line) Width() (w int) {
	for _, s := range l {
		_, cells := FitPrefix(s.Text, math.MaxInt)
		w += cells
	}
	return w
}

func (l Line) String() (all string) {
	for _, s := range l {
		all += s.Text
	}
	return all
}

// Cut splits the line after that many bytes of its text.
func (l Line) Cut(n int) (head, tail Line) {
	for i, s := range l {
		if n < len(s.Text) {
			return append(l[:i:i], Span{Style: s.Style, Text: s.Text[:n]}), append(Line{{s.Style, s.Text[n:]}}, l[i+1:]...)
		}
		n -= len(s.Text)
	}
	return l, nil
}

// FitPrefix measures the longest start of s that fits in width cells.
func FitPrefix(s string, width int) (bytes, cells int) {
	for bytes < len(s) {
		first, _, w := FirstCharacter(s[bytes:])
		if cells+w > width {
			break
		}
		bytes, cells = bytes+len(first), cells+w
	}
	return bytes, cells
}

// Clip shows that the line has been shortened, if it has.
func (l Line) Clip(width int) Line {
	if l.Width() <= width {
		return l
	}
	n, _ := FitPrefix(l.String(), width-2)
	head, _ := l.Cut(n)
	return head.And(Faint, "..")
}

// Wrap breaks at spaces where it can, and indents the lines after the first.
func (l Line) Wrap(width, indent int) (lines []Line) {
	indent = min(indent, width/2)
	for width > 3 {
		all := l.String()
		n, _ := FitPrefix(all, width)
		if n == len(all) || n <= indent && len(lines) > 0 {
			break
		}
		if space := strings.LastIndexByte(all[:n+1], ' '); space > max(indent, n/3) {
			n = space + 1
		}
		head, tail := l.Cut(n)
		lines, l = append(lines, head), append(Line{{Normal, strings.Repeat(" ", indent)}}, tail...)
	}
	return append(lines, l)
}

// Pad pads a name to width.
func Pad(name string, width int) string {
	name = words.Clean(name)
	return name + strings.Repeat(" ", max(0, width-uniseg.StringWidth(name)))
}

// Draw fills width cells with the line.
func (l Line) Draw(screen tcell.Screen, x, y, width int, selected bool) {
	end := x + width
	for _, s := range l {
		look := s.Style.on(screen)
		if selected {
			look = tcell.StyleDefault.Reverse(true)
		}
		n, cells := FitPrefix(s.Text, end-x)
		screen.PutStrStyled(x, y, s.Text[:n], look)
		x += cells
	}
	if selected {
		screen.PutStrStyled(x, y, strings.Repeat(" ", max(0, end-x)), tcell.StyleDefault.Reverse(true))
	}
}

// Clock is a time of day, in the local zone.
func Clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// FirstCharacter spares ASCII and our own glyphs, which are nearly all that is drawn, the rules of segmentation.
func FirstCharacter(s string) (first, rest string, width int) {
	simple := func(r rune) bool { return r >= ' ' && r < 0x7f || r >= '─' && r <= '■' || r == '·' }
	r, size := utf8.DecodeRuneInString(s)
	if next, _ := utf8.DecodeRuneInString(s[size:]); simple(r) && (size == len(s) || simple(next)) {
		return s[:size], s[size:], 1
	}
	first, rest, width, _ = uniseg.FirstGraphemeClusterInString(s, -1)
	return first, rest, width
}

// Hint is a key and what it does.
func Hint(key, does string) Line { return Bold.Text(" %s", key).And(Normal, " %s", does) }
