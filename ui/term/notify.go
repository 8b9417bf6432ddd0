package term

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kubevitals/watch/words"
)

// Notify rings the bell, and asks the terminal for a desktop notification. Both are bytes, so they pass through ssh.
func (c *Canvas) Notify(text string) {
	_ = c.Beep() // there is nothing else to try
	if out, ok := c.Tty(); ok {
		fmt.Fprint(out, notification(os.Getenv, text))
	}
}

// notification is empty for a terminal that would print the sequence.
func notification(env func(string) string, text string) string {
	term := env("TERM")
	if term == "linux" || strings.HasPrefix(term, "vt") {
		return ""
	}
	text = strings.ReplaceAll(words.Clip(words.Clean(text), 200), ";", ",")
	sequence := ansi.Notify("kubevitals " + text)
	if env("VTE_VERSION") != "" || words.ContainsAny(term, "rxvt", "foot") {
		sequence = "\x1b]777;notify;kubevitals;" + text + "\a"
	}
	if env("TMUX") != "" || strings.HasPrefix(term, "tmux") { // over ssh, only TERM tells of it
		return ansi.TmuxPassthrough(sequence)
	}
	return sequence
}
