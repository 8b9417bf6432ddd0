package ui

import (
	"testing"
)

func TestTheSelectionStaysOnItsObject(t *testing.T) {
	rows := func(ids ...string) rows {
		var all []row
		for _, id := range ids {
			all = append(all, row{id: id, lines: func(int, bool) []line { return []line{nil} }})
		}
		return listed(all)
	}
	l := list{height: 2}
	for _, step := range []struct {
		do   func()
		want string
	}{
		{func() { l.move(1); l.end(); l.home() }, ""},
		{func() { l.set(rows("", "b", "c")) }, "b"},
		{func() { l.set(rows("a", "b", "c")) }, "a"}, // untouched, it follows the worst
		{func() { l.pinned = true; l.move(1) }, "b"},
		{func() { l.set(rows("c", "d", "a", "b")) }, "b"},
		{func() { l.set(rows("c", "d")) }, "d"},
		{func() { l.set(rows()); l.move(-1) }, ""},
	} {
		step.do()
		if got := l.selected().id; got != step.want {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
}
