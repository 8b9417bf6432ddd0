package ui

import (
	"testing"

	"github.com/gdamore/tcell/v2"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/ui/term"
	"kubevitals/ui/term/termtest"
)

// openRecording returns a dashboard on a recording of a bad night. It has no terminal and starts no goroutine.
// It has only the first five panes, so that a new pane changes no golden screen here.
func openRecording(t *testing.T) *dashboard {
	t.Helper()
	registered := allPanes
	allPanes = registered[:5]
	t.Cleanup(func() { allPanes = registered })
	o := Options{Options: session.Options{
		Flags: &genericclioptions.ConfigFlags{}, Settings: &settings.Settings{},
		From: "../watch/recording/testdata/format-1-ac4eab6.kvr",
	}}
	d, err := newDashboard(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.contexts.hub.Close() })
	return d
}

// drawDashboard returns the screen once it is at rest. The first drawing tells the findings how much room they have,
// and the second shows the frame that is built for that room.
func drawDashboard(t *testing.T, d *dashboard, width, height int) string {
	t.Helper()
	d.SetRect(0, 0, width, height)
	draw := func(screen *term.Canvas) { d.Draw(screen) }
	termtest.Draw(t, width, height, draw)
	f := d.frame.Next(d.view, d.view.Session.Latest())
	d.show(f, rowsOfPanes(f))
	return termtest.Draw(t, width, height, draw)
}

func TestThePanesShareTheScreenAndAPageCoversThem(t *testing.T) {
	for _, c := range []struct {
		name          string
		width, height int
		typed         string
	}{
		{"home", 80, 24, ""},
		{"home-wide", 180, 50, ""},
		{"home-tiny", 50, 10, ""},
		{"home-zoomed-and-marked", 80, 24, "2  "},
		{"home-searching", 80, 24, "/db"},
		{"home-unavailable-key", 80, 24, "f"},
		{"help", 80, 100, "?"},
	} {
		d := openRecording(t)
		screen := drawDashboard(t, d, c.width, c.height)
		for _, key := range c.typed {
			d.handleKey(tcell.NewEventKey(tcell.KeyRune, key, tcell.ModNone))
			screen = drawDashboard(t, d, c.width, c.height)
		}
		termtest.Golden(t, c.name, screen)
	}
}

func TestMarkingAllOfNothingClearsTheMarksAndSaysSo(t *testing.T) {
	d := openRecording(t)
	for _, key := range "2 ?*" { // No row of the help can be marked.
		drawDashboard(t, d, 80, 24)
		d.handleKey(tcell.NewEventKey(tcell.KeyRune, key, tcell.ModNone))
	}
	if got := d.notice.line.String(); got != "Nothing is marked." || !d.marks.isEmpty() {
		t.Errorf("it says %q, and has marked %v", got, d.marks.objects)
	}
}
