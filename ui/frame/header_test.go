package frame_test

import (
	"testing"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/frame/frametest"
	"kubevitals/ui/term"
	"kubevitals/ui/term/termtest"
)

func goldenHeader(t *testing.T, name string, f *frame.Frame, width int) {
	t.Helper()
	lines := frame.Header(f, false, width)
	termtest.Golden(t, name, termtest.Draw(t, width, len(lines), func(screen *term.Canvas) {
		for y, line := range lines {
			line.Draw(screen, 0, y, width, false)
		}
	}))
}

func TestTheHeaderLeavesOutTheFiguresThatDoNotFit(t *testing.T) {
	f := frametest.Frame(t, frametest.StaleNode)
	goldenHeader(t, "header", f, 80)
	goldenHeader(t, "header-wide", f, 160)
}

func TestTheHeaderNamesEveryFilter(t *testing.T) {
	inLogging := func(v *frame.View) { v.Namespace = "logging" }
	f := frametest.Frame(t, frametest.BadNight, inLogging, frametest.Search("db"), frametest.FaultsOnly)
	goldenHeader(t, "header-filtered-wide", f, 160)
}

func TestTheHeaderOfThePastShowsItsKeys(t *testing.T) {
	goldenHeader(t, "header-past", frametest.Frame(t, frametest.BadNight, frametest.Earlier(30*time.Second)), 80)
}
