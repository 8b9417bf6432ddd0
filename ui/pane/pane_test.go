package pane

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kubevitals/ui/frame"
	"kubevitals/ui/frame/frametest"
	"kubevitals/ui/term/termtest"
	"kubevitals/ui/widget"
)

// The widths at which panes are drawn. A test uses wide only where the layout differs.
const (
	narrow = 80
	wide   = 160
)

// draw returns the pane with that number as the dashboard draws it.
func draw(t *testing.T, number int, f *frame.Frame, width int) string {
	t.Helper()
	p := registered[slices.IndexFunc(registered, func(p pane) bool { return p.Number == number })]
	rows := p.Rows(f)
	for i := range rows.Count {
		if lines := len(rows.At(i).Lines(width, false)); rows.SingleLine && lines != 1 {
			t.Errorf("row %d of a flat list has %d lines", i, lines)
		}
	}
	var list widget.List
	list.SetRows(rows)
	return frametest.DrawList(t, &list, fmt.Sprint(p.Number, " ", p.Title(f)), f.Glyphs, width)
}

// golden compares the pane with that number with testdata/NAME.txt.
func golden(t *testing.T, name string, number int, f *frame.Frame, width int) {
	t.Helper()
	termtest.Golden(t, name, draw(t, number, f, width))
}

// This test has no golden screen, so that a new pane needs no change here.
func TestEveryPaneHasItsOwnKeyAndSaysWhyItIsEmpty(t *testing.T) {
	f := frametest.Frame(t, frametest.StaleNode, frametest.Search("qqq"))
	for i, p := range All() {
		if p.Number != i+1 || p.Title(f) == "" {
			t.Errorf("pane %d has the number %d, and the title %q", i+1, p.Number, p.Title(f))
		}
		_, got, _ := strings.Cut(draw(t, p.Number, f, narrow), "\n")
		if want := "  nothing matches /qqq; esc clears it\n"; got != want {
			t.Errorf("pane %d shows %q, not %q", p.Number, got, want)
		}
	}
}
