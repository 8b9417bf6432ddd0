package widget

import (
	"testing"

	"kubevitals/ui/term"
)

func TestTheSelectionStaysOnItsObject(t *testing.T) {
	rows := func(ids ...string) Rows {
		var all []Row
		for _, id := range ids {
			all = append(all, Row{ID: id, Lines: func(int, bool) []term.Line { return []term.Line{nil} }})
		}
		return RowsOf(all)
	}
	l := List{Height: 2}
	for _, step := range []struct {
		do   func()
		want string
	}{
		{func() { l.Move(1); l.End(); l.Home() }, ""},
		{func() { l.SetRows(rows("", "b", "c")) }, "b"},
		{func() { l.SetRows(rows("a", "b", "c")) }, "a"}, // Until the list is pinned, the first row is selected.
		{func() { l.Pinned = true; l.Move(1) }, "b"},
		{func() { l.SetRows(rows("c", "d", "a", "b")) }, "b"},
		{func() { l.DropRows() }, "b"},
		{func() { l.SetRows(rows("c", "d", "b", "a")) }, "b"},
		{func() { l.SetRows(rows("c", "d")) }, "d"},
		{func() { l.SetRows(rows()); l.Move(-1) }, ""},
	} {
		step.do()
		if got := l.Selected().ID; got != step.want {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
}

func TestPrerenderedTotalsAreRenderedOnceAndStillFitAnotherWidth(t *testing.T) {
	renders := 0
	rows := RowsOf([]Row{{Lines: func(width int, _ bool) []term.Line {
		renders++
		return []term.Line{term.Normal.Text("%d", width)}
	}}})
	rows.SingleLine = true
	var l List
	l.SetRows(rows.Prerender(80))
	if got := l.linesOf(0, 80)[0].String(); got != "78" || renders != 1 || l.LinesNeeded(60, 5) != 1 {
		t.Errorf("got %q, after %d renders", got, renders)
	}
	if got := l.linesOf(0, 60)[0].String(); got != "58" {
		t.Errorf("in a narrower list, got %q", got)
	}
}
