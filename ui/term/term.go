// Package term is the terminal, and the styled text that is drawn on it.
//
// All that the dashboard shows is made of [Line] values: spans of cleaned text, each with a [Style]. A Line is measured
// and drawn cell by cell, and is never parsed for tags, so text from a cluster cannot act on the terminal.
// [Glyphs] holds the characters that depend on the locale.
//
// A [Canvas] stands between tview and the terminal, so that a slow link carries few bytes and loses no key.
package term

import (
	"os"

	"github.com/gdamore/tcell/v2"
)

// Open returns the controlling terminal, not yet initialized.
func Open() (*Canvas, error) {
	tcell.SetEncodingFallback(tcell.EncodingFallbackASCII)
	screen, err := newScreen()
	if err != nil {
		// A terminal that this machine has never heard of is a recent one, and recent terminals all speak xterm.
		_ = os.Setenv("TERM", "xterm")
		screen, err = newScreen()
	}
	return &Canvas{Screen: screen}, err
}

func newScreen() (tcell.Screen, error) {
	tty, err := tcell.NewDevTty()
	if err != nil {
		return nil, err
	}
	return screenOn(tty)
}

// screenOn returns a screen that reads keys as they were pressed, even if a slow link bunches them.
func screenOn(tty tcell.Tty) (tcell.Screen, error) {
	info, err := tcell.LookupTerminfo(os.Getenv("TERM"))
	if err != nil {
		return nil, err
	}
	// Such entries as vt100 ask for a pause after each move of the cursor, which only the real hardware needed.
	unpadded := *info
	unpadded.PadChar = ""
	screen, err := tcell.NewTerminfoScreenFromTtyTerminfo(&escapeRewriter{Tty: tty}, &unpadded)
	return &altSplitter{Screen: screen}, err
}
