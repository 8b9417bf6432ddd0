// Package pane holds the panes of the home screen.
//
// A pane turns a frame into a title and rows, and draws nothing itself. To add a pane, write one file that calls
// register from its init function, and a test that compares the pane with a golden screen, as selectors_test.go does.
package pane

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A pane is one part of the home screen.
type pane struct {
	// Number is the pane's key and its place. The first two panes have the whole width, and the others share a band below.
	Number int
	Title  func(*frame.Frame) string
	Rows   func(*frame.Frame) widget.Rows
	// Note, if set, is shown above the footer when the pane is given the whole screen.
	Note func(*frame.Frame) string
}

var registered []pane

func register(p pane) {
	registered = append(registered, p)
	slices.SortFunc(registered, func(a, b pane) int { return a.Number - b.Number })
}

// All returns the panes, sorted by number.
func All() []pane { return registered }

// missingStream says why a pane cannot be shown, if one of the streams that it needs has no data. Otherwise it is nil.
func missingStream(f *frame.Frame, needed ...watch.Stream) term.Line {
	for _, stream := range needed {
		status := f.Streams[stream]
		if f.HasData(stream) || status.State == watch.Unserved {
			continue
		}
		switch status.State {
		case watch.Loading:
			return term.Faint.Text("loading %s", stream)
		case watch.Failed:
			return term.Warn.Text("%s not read yet", stream)
		}
		return term.Warn.Text("%s %s", stream, status.Why())
	}
	return nil
}

// onlyMessage is the content of a pane that shows one message.
func onlyMessage(message term.Line) widget.Rows {
	return widget.RowsOf([]widget.Row{widget.MessageRow(message)})
}

// explainIfEmpty returns the rows or, if there are none, a message that says why. The given reason is shown unless a
// search or a filter is what hides the rows.
func explainIfEmpty(f *frame.Frame, rows widget.Rows, reason string) widget.Rows {
	switch {
	case rows.Count > 0:
		return rows
	case f.Search != "":
		reason = "nothing matches /" + f.Search + "; esc clears it"
	case f.FaultsOnly:
		reason = "no faults; ctrl-z shows everything"
	}
	message := onlyMessage(term.Faint.Text("%s", reason))
	message.Empty = true
	return message
}

// isFiltered reports whether the user has asked to see only some of the rows.
func isFiltered(f *frame.Frame) bool { return f.Search != "" || f.FaultsOnly }
