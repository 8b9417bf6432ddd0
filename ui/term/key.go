package term

import (
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
)

// A Key is a key by its name, and when it was read.
type Key struct {
	Name  string
	At    time.Time
	Event *tcell.EventKey
}

func KeyName(e *tcell.EventKey) string {
	switch {
	case e.Key() == tcell.KeyRune && e.Rune() == ' ':
		return "space"
	case e.Key() == tcell.KeyRune:
		return string(e.Rune())
	case e.Key() == tcell.KeyBacktab:
		return "shift-tab"
	}
	return strings.TrimSuffix(strings.ToLower(tcell.KeyNames[e.Key()]), "2")
}
