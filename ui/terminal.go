package ui

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

func (d *dashboard) takeTerminal() error {
	c, err := term.Open()
	if err == nil {
		err = d.useScreen(c)
	}
	if err != nil {
		return fmt.Errorf("cannot use this terminal: %w; over ssh pass -t, or use kubevitals check", err)
	}
	return nil
}

func (d *dashboard) useScreen(c *term.Canvas) error {
	d.app.SetScreen(c)
	if c.InitErr != nil {
		return c.InitErr
	}
	d.screen = c
	// The Linux console claims UTF-8, but its fonts lack most of the blocks.
	if c.CharacterSet() != "UTF-8" || os.Getenv("TERM") == "linux" || strings.HasPrefix(os.Getenv("TERM"), "vt") {
		d.Glyphs = term.ASCII
	}
	d.frame = frame.New(d.View, d.frame.Diagnosis)
	return nil
}

// lendTerminal suspends the dashboard while a login plugin prompts.
func (d *dashboard) lendTerminal(run func()) {
	d.lend(func() string { return d.Session.Title + " asks you to log in" }, run)
}

func (d *dashboard) LendTerminal(purpose string, run func()) {
	d.lend(func() string { return purpose }, run)
}

// lend asks for the purpose on the event goroutine.
func (d *dashboard) lend(purpose func() string, run func()) {
	var lent atomic.Bool
	done := make(chan struct{})
	d.Post(func() {
		defer close(done)
		lent.Store(true)
		d.loans.Add(1)
		d.app.Suspend(func() {
			fmt.Printf("kubevitals: %s. Ctrl-C cancels it and returns.\n", words.Clean(purpose()))
			run()
		})
		// The interrupt that ended the program may still be on its way to us.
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

// Copy asks the terminal itself to set the clipboard (OSC 52), which works over ssh.
func (d *dashboard) Copy(lines ...string) {
	for i, l := range lines {
		lines[i] = words.Clean(l)
	}
	if tty, ok := d.screen.Tty(); ok {
		fmt.Fprintf(tty, "\x1b]52;c;%s\a", base64.StdEncoding.EncodeToString([]byte(strings.Join(lines, "\n"))))
	}
	d.Say("Sent to the clipboard: %s", words.Clip(lines[0], 100))
}
