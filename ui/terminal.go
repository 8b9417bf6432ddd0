package ui

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gdamore/tcell/v2"

	"kubevitals/internal/words"
)

func (d *dashboard) takeTerminal() error {
	tcell.SetEncodingFallback(tcell.EncodingFallbackASCII)
	screen, err := newScreen()
	if err != nil {
		// A terminal that this machine has never heard of is a recent one, and those all speak xterm.
		_ = os.Setenv("TERM", "xterm")
		screen, err = newScreen()
	}
	if err == nil {
		err = d.useScreen(screen)
	}
	if err != nil {
		return fmt.Errorf("cannot use this terminal: %w; over ssh pass -t, or use kubevitals check", err)
	}
	return nil
}

func newScreen() (tcell.Screen, error) {
	tty, err := tcell.NewDevTty()
	if err != nil {
		return nil, err
	}
	return tcell.NewTerminfoScreenFromTty(&keyboard{Tty: tty})
}

func (d *dashboard) useScreen(screen tcell.Screen) error {
	c := &canvas{Screen: screen}
	d.app.SetScreen(c)
	if c.err != nil {
		return c.err
	}
	d.screen = c
	// The Linux console claims UTF-8, but its fonts lack most of the blocks.
	if screen.CharacterSet() != "UTF-8" || os.Getenv("TERM") == "linux" || strings.HasPrefix(os.Getenv("TERM"), "vt") {
		d.glyphs = asciiGlyphs
	}
	d.frame = newFrame(d.view, d.frame.Diagnosis)
	return nil
}

// lendTerminal suspends the dashboard while a login plugin prompts.
func (d *dashboard) lendTerminal(run func()) {
	var lent atomic.Bool
	done := make(chan struct{})
	d.post(func() {
		defer close(done)
		lent.Store(true)
		d.loans.Add(1)
		d.app.Suspend(func() {
			fmt.Printf("kubevitals: %s asks you to log in. Ctrl-C gives up and returns.\n", words.Clean(d.session.Title))
			run()
		})
		// The interrupt that ended the plugin may still be on its way to us.
		time.AfterFunc(time.Second, func() { d.loans.Add(-1) })
	})
	select {
	case <-done:
	case <-d.ctx.Done():
		if lent.Load() {
			<-done
		}
	}
}

// copy asks the terminal itself to set the clipboard (OSC 52), which works over ssh.
func (d *dashboard) copy(lines ...string) {
	for i, l := range lines {
		lines[i] = words.Clean(l)
	}
	if tty, ok := d.screen.Tty(); ok {
		fmt.Fprintf(tty, "\x1b]52;c;%s\a", base64.StdEncoding.EncodeToString([]byte(strings.Join(lines, "\n"))))
	}
	d.say("Sent to the clipboard: %s", words.Clip(lines[0], 100))
}
