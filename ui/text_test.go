package ui

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestWrappingKeepsEveryLetterWithinTheWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	parts := []string{"word ", "a-very-long-unbroken-name-of-a-node", "日本語", " ", "e\u0301", "[red]", "\x1b[31m", "\n"}
	for range 3000 {
		var l line
		for range r.IntN(12) {
			l = l.and(style(r.IntN(3)), "%s", parts[r.IntN(len(parts))])
		}
		width, joined := 6+r.IntN(60), ""
		for _, part := range l.wrap(width, r.IntN(10)) {
			joined += part.String()
			if uniseg.StringWidth(strings.TrimRight(part.String(), " ")) > width {
				t.Fatalf("%q is wider than %d", part, width)
			}
		}
		if strings.ReplaceAll(joined, " ", "") != strings.ReplaceAll(l.String(), " ", "") || l.clip(width).width() > width {
			t.Fatalf("%q became %q, or %q, at width %d", l, joined, l.clip(width), width)
		}
	}
}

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

func TestSearchPutsExactMatchesFirst(t *testing.T) {
	if got := search("db1", []string{"web-1", "db-1", "old-db1"}, func(s string) string { return s }); !slices.Equal(got, []string{"old-db1", "db-1"}) {
		t.Errorf("got %v", got)
	}
}
