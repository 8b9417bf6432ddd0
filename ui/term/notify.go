package term

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kubevitals/watch/words"
)

// maxNotification bounds the bytes of a notification's text.
const maxNotification = 200

// Notify rings the bell, and asks the terminal for a desktop notification. Both are bytes, so they pass through ssh.
func (c *Canvas) Notify(text string) {
	_ = c.Beep() // If the bell fails, there is nothing else to try.
	if tty, ok := c.Tty(); ok {
		fmt.Fprint(tty, notificationSequence(os.Getenv, text))
	}
}

// notificationSequence returns the escape sequence that makes this terminal show a desktop notification.
// It is empty for a terminal that would print the sequence as text.
func notificationSequence(getenv func(string) string, text string) string {
	name := getenv("TERM")
	if isConsole(name) {
		return ""
	}
	text = strings.ReplaceAll(words.Clip(words.Clean(text), maxNotification), ";", ",")
	sequence := ansi.Notify("kubevitals " + text)
	// These terminals take OSC 777 in place of OSC 9. In both, a semicolon separates fields.
	if getenv("VTE_VERSION") != "" || words.ContainsAny(name, "rxvt", "foot") {
		sequence = "\x1b]777;notify;kubevitals;" + text + "\a"
	}
	// Over ssh, only TERM shows that tmux is in between.
	if getenv("TMUX") != "" || strings.HasPrefix(name, "tmux") {
		return ansi.TmuxPassthrough(sequence)
	}
	return sequence
}

// isConsole reports whether a value of TERM names the Linux console or a serial terminal.
func isConsole(name string) bool { return name == "linux" || strings.HasPrefix(name, "vt") }
