package term

import (
	"github.com/gdamore/tcell/v2"

	"kubevitals/diagnose/finding"
)

// A Style is the meaning of some text, which decides its colour. Colour only ever repeats what the words or glyphs say.
type Style int

// The styles.
const (
	Normal Style = iota
	Bold
	Faint
	Good
	Warn
	Bad
	Accent
	// Alarm is Bad in reverse video.
	Alarm
	// Heading is for the titles of columns.
	Heading
	// Cursor marks one cell as selected.
	Cursor
	// Track is for the empty part of a gauge, and for rules.
	Track
)

// The background is always the terminal's own, which may be light or dark. Where there are 256 colours, we use middle
// tones that read on both; the terminal's own yellow and cyan often do not. A style with no entry has the default
// colour.
var (
	colors8 = map[Style]tcell.Color{
		Good: tcell.ColorGreen, Warn: tcell.ColorOlive, Bad: tcell.ColorMaroon, Alarm: tcell.ColorMaroon,
		Accent: tcell.ColorTeal,
	}
	colors256 = map[Style]tcell.Color{
		Good: tcell.Color71, Warn: tcell.Color172, Bad: tcell.Color167, Alarm: tcell.Color167, Accent: tcell.Color32,
		Faint: tcell.Color244, Heading: tcell.Color67, Track: tcell.Color243,
	}
)

// forScreen translates the style to the colours that the screen has.
func (s Style) forScreen(screen tcell.Screen) tcell.Style {
	style := tcell.StyleDefault.Bold(s.isBold()).Reverse(s == Alarm || s == Cursor)
	colors := screen.Colors()
	if colors >= 256 {
		return style.Foreground(colors256[s])
	}
	if colors > 0 {
		style = style.Foreground(colors8[s])
	}
	return style.Dim(s == Faint || s == Track)
}

func (s Style) isBold() bool {
	switch s {
	case Bold, Warn, Bad, Alarm, Heading:
		return true
	}
	return false
}

// SeverityStyle is the style of a finding with that severity.
func SeverityStyle(s finding.Severity) Style {
	switch s {
	case finding.Critical:
		return Bad
	case finding.Warning:
		return Warn
	}
	return Faint
}
