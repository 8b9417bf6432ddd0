package frame

import (
	"time"

	"kubevitals/ui/session"
	"kubevitals/ui/term"
)

// A View is all that decides what the panes hold.
type View struct {
	Session    *session.Session
	Glyphs     term.Glyphs
	Namespace  string
	Search     string
	Window     time.Duration
	FaultsOnly bool
	// Zoomed is set while one pane has the whole screen.
	Zoomed       bool
	FindingLines int // lines for findings
	// At is the moment shown, or zero for the present.
	At      time.Time
	Playing bool
}
