package term

import (
	"bytes"
	"regexp"

	"github.com/gdamore/tcell/v2"
)

// A slow link bunches keys, and tcell takes an esc with a key close behind it for that key with alt.
// We bind no key with alt, so a keyboard reads those as the two that were pressed.
type keyboard struct {
	tcell.Screen
	next *tcell.EventKey
}

func (k *keyboard) PollEvent() tcell.Event {
	if next := k.next; next != nil {
		k.next = nil
		return next
	}
	event := k.Screen.PollEvent()
	key, ok := event.(*tcell.EventKey)
	if !ok || key.Key() != tcell.KeyRune || key.Modifiers()&tcell.ModAlt == 0 {
		return event
	}
	k.next = tcell.NewEventKey(tcell.KeyRune, key.Rune(), key.Modifiers()&tcell.ModCtrl)
	if k.next.Key() == tcell.KeyCtrlM { // the same byte as enter
		k.next = tcell.NewEventKey(tcell.KeyEnter, 0, tcell.ModNone)
	}
	return tcell.NewEventKey(tcell.KeyEscape, 0, tcell.ModNone)
}

// escapes respells each esc that has another behind it, since after two tcell would wait for ever.
type escapes struct {
	tcell.Tty
	pending []byte
}

var runOfEscapes = regexp.MustCompile(`\x1b{2,}`)

func (e *escapes) Read(p []byte) (n int, err error) {
	if len(e.pending) == 0 {
		n, err = e.Tty.Read(p)
		e.pending = runOfEscapes.ReplaceAllFunc(p[:n], func(run []byte) []byte {
			// This is the esc key in the one form that needs no wait.
			return append(bytes.Repeat([]byte("\x1b[27u"), len(run)-1), '\x1b')
		})
	}
	n = copy(p, e.pending)
	e.pending = e.pending[n:]
	return n, err
}
