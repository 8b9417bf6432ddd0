package frame

import (
	"time"

	"kubevitals/ui/session"
	"kubevitals/ui/term"
)

// A View is all that decides what the panes hold, apart from the diagnosis.
type View struct {
	Session *session.Session
	Glyphs  term.Glyphs
	// Namespace is the only namespace to show, or empty for all.
	Namespace string
	Search    string
	// Columns are the keys of the columns of nodes that the user has chosen, with spaces between them.
	Columns string
	// Window is how far back the timelines go.
	Window     time.Duration
	FaultsOnly bool
	// Zoomed is set while one pane has the whole screen.
	Zoomed bool
	// FindingLines is how many lines the pane of findings may take.
	FindingLines int
	// At is the moment shown, or zero for the present. Playing is set while At moves forward by itself.
	At      time.Time
	Playing bool
}

// InPast reports whether the view shows an earlier moment than the latest.
func (v View) InPast() bool { return !v.At.IsZero() }
