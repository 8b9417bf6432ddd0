package term

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"kubevitals/watch/words"
)

// A Line is styled text. It holds no control characters, and no tags are read in it.
// Lines are built in a chain: term.Bold.Text("%s", name).And(term.Faint, " (deleted)").
type Line []Span

// A Span is a part of a line that has one style.
type Span struct {
	Style Style
	Text  string
}

// Text starts a line in this style.
func (s Style) Text(format string, args ...any) Line { return Line(nil).And(s, format, args...) }

// And returns the line with one more span. It leaves l as it is.
func (l Line) And(s Style, format string, args ...any) Line {
	return append(slices.Clip(l), Span{Style: s, Text: words.Clean(fmt.Sprintf(format, args...))})
}

// Width is the number of cells that the line takes.
func (l Line) Width() int {
	width := 0
	for _, span := range l {
		_, cells := FitPrefix(span.Text, math.MaxInt)
		width += cells
	}
	return width
}

// String is the line's text without its styles.
func (l Line) String() string {
	text := ""
	for _, span := range l {
		text += span.Text
	}
	return text
}

// Cut splits the line after n bytes of its text.
func (l Line) Cut(n int) (head, tail Line) {
	for i, span := range l {
		if n < len(span.Text) {
			head = append(l[:i:i], Span{span.Style, span.Text[:n]})
			tail = append(Line{{span.Style, span.Text[n:]}}, l[i+1:]...)
			return head, tail
		}
		n -= len(span.Text)
	}
	return l, nil
}

// Clip shortens a line that is wider than width, and ends it with two dots.
func (l Line) Clip(width int) Line {
	const dots = ".."
	if l.Width() <= width {
		return l
	}
	n, _ := FitPrefix(l.String(), width-len(dots))
	head, _ := l.Cut(n)
	return head.And(Faint, dots)
}

// minWrapWidth is the least width at which lines are wrapped at all.
const minWrapWidth = 4

// Wrap breaks the line at spaces where it can, and indents the lines after the first.
func (l Line) Wrap(width, indent int) []Line {
	if width < minWrapWidth {
		return []Line{l}
	}
	indent = min(indent, width/2)
	var lines []Line
	rest := l
	for {
		text := rest.String()
		end, _ := FitPrefix(text, width)
		onlyIndentFits := len(lines) > 0 && end <= indent
		if end == len(text) || onlyIndentFits {
			return append(lines, rest)
		}
		// A break in the first third would waste most of the line, so a long word is cut instead.
		if space := strings.LastIndexByte(text[:end+1], ' '); space > max(indent, end/3) {
			end = space + 1
		}
		head, tail := rest.Cut(end)
		lines = append(lines, head)
		rest = append(Line{{Normal, strings.Repeat(" ", indent)}}, tail...)
	}
}

// Draw draws as much of the line as fits in width cells. A selected line fills them all, in reverse video.
func (l Line) Draw(screen tcell.Screen, x, y, width int, selected bool) {
	end := x + width
	reverse := tcell.StyleDefault.Reverse(true)
	for _, span := range l {
		style := reverse
		if !selected {
			style = span.Style.forScreen(screen)
		}
		n, cells := FitPrefix(span.Text, end-x)
		screen.PutStrStyled(x, y, span.Text[:n], style)
		x += cells
	}
	if selected {
		screen.PutStrStyled(x, y, strings.Repeat(" ", max(0, end-x)), reverse)
	}
}

// Clock is a time of day, in the local zone.
func Clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }
