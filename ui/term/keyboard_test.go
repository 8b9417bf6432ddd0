package term

import (
	"io"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
)

// A fakeTty is a terminal whose keys arrive in the packets that a test sends.
type fakeTty struct {
	*io.PipeReader
	io.Writer
}

func (fakeTty) Start() error        { return nil }
func (fakeTty) Stop() error         { return nil }
func (t fakeTty) Drain() error      { return t.Close() }
func (fakeTty) NotifyResize(func()) {}
func (fakeTty) WindowSize() (tcell.WindowSize, error) {
	return tcell.WindowSize{Width: 80, Height: 24}, nil
}

func TestKeysThatALinkBunchesAreReadAsPressed(t *testing.T) {
	t.Setenv("TERM", "xterm")
	// A | separates two packets.
	for packets, want := range map[string]string{
		"\x1b\r":        "esc enter",
		"\x1b|\r":       "esc enter",
		"\x1b|y":        "esc y",
		"\x1bG":         "esc G",
		"\x1b| ":        "esc space",
		"\x1b|\x04":     "esc ctrl-d",
		"\x1b\x1b\x1bj": "esc esc esc j",
		"\x1b\x1b[A":    "esc up",
		"m\r\x1b[B":     "m enter down",
	} {
		keys, link := io.Pipe()
		screen, err := screenOn(fakeTty{keys, io.Discard})
		if err == nil {
			err = screen.Init()
		}
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			for packet := range strings.SplitSeq(packets+"q", "|") {
				_, _ = io.WriteString(link, packet)
			}
		}()
		got := ""
		for !strings.HasSuffix(got, "q") {
			if key, ok := screen.PollEvent().(*tcell.EventKey); ok {
				got += " " + KeyName(key)
			}
		}
		screen.Fini()
		if got != " "+want+" q" {
			t.Errorf("%q is read as%s, not as %s q", packets, got, want)
		}
	}
}
