// Package term stands between tview and the terminal, so that a slow link carries few bytes and loses no key.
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
		// A terminal that this machine has never heard of is a recent one, and those all speak xterm.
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

func screenOn(tty tcell.Tty) (tcell.Screen, error) {
	screen, err := tcell.NewTerminfoScreenFromTty(&escapes{Tty: tty})
	return &keyboard{Screen: screen}, err
}
