package term

import (
	"bytes"
	"regexp"

	"github.com/gdamore/tcell/v2"
)

// An altSplitter is a screen that reports alt with a key as two presses: esc, and then the key. A slow link bunches
// keys, and tcell takes an esc with a key close behind it for that key with alt. We bind no key with alt.
type altSplitter struct {
	tcell.Screen
	// pending is the key that followed the esc which was just reported.
	pending *tcell.EventKey
}

func (s *altSplitter) PollEvent() tcell.Event {
	if key := s.pending; key != nil {
		s.pending = nil
		return key
	}
	event := s.Screen.PollEvent()
	key, isKey := event.(*tcell.EventKey)
	if !isKey || key.Key() != tcell.KeyRune || key.Modifiers()&tcell.ModAlt == 0 {
		return event
	}
	s.pending = tcell.NewEventKey(tcell.KeyRune, key.Rune(), key.Modifiers()&tcell.ModCtrl)
	if s.pending.Key() == tcell.KeyCtrlM { // Ctrl-M is the same byte as enter.
		s.pending = tcell.NewEventKey(tcell.KeyEnter, 0, tcell.ModNone)
	}
	return tcell.NewEventKey(tcell.KeyEscape, 0, tcell.ModNone)
}

// An escapeRewriter is a terminal that respells each esc which has another esc behind it. After two esc bytes in a
// row, tcell would wait for ever.
type escapeRewriter struct {
	tcell.Tty
	// pending is rewritten input that did not fit into the last Read.
	pending []byte
}

// completeEscape is the esc key as the kitty keyboard protocol spells it. That is the one spelling which tcell takes
// without waiting for more bytes.
const completeEscape = "\x1b[27u"

var runOfEscapes = regexp.MustCompile(`\x1b{2,}`)

func (r *escapeRewriter) Read(p []byte) (n int, err error) {
	if len(r.pending) == 0 {
		n, err = r.Tty.Read(p)
		r.pending = runOfEscapes.ReplaceAllFunc(p[:n], func(run []byte) []byte {
			return append(bytes.Repeat([]byte(completeEscape), len(run)-1), '\x1b')
		})
	}
	n = copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, err
}
