package pane

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
)

// recorded is the last frame of a recording with a stale node and a selector conflict.
func recorded(t *testing.T, edits ...func(*frame.View)) *frame.Frame {
	t.Helper()
	hub, err := session.NewHub(session.Options{
		Flags: &genericclioptions.ConfigFlags{}, Settings: &settings.Settings{},
		From: "../../watch/recording/testdata/format-1.kvr",
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = hub.Close() })
	s, err := hub.Front(hub.First)
	if err != nil {
		t.Fatal(err)
	}
	v := frame.View{Session: s, Glyphs: term.ASCII, Window: 15 * time.Minute, Room: 30}
	for _, edit := range edits {
		edit(&v)
	}
	return frame.New(v, s.Latest())
}

func searching(pattern string) func(*frame.View) { return func(v *frame.View) { v.Search = pattern } }

func text(rows widget.Rows, width int) (lines []string) {
	for i := range rows.Count {
		for _, line := range rows.At(i).Lines(width, false) {
			lines = append(lines, line.String())
		}
	}
	return lines
}

// shows demands that the rows, at 80 columns, match from their start.
func shows(t *testing.T, rows widget.Rows, pattern string) {
	t.Helper()
	if lines := len(text(rows, 80)); rows.Flat && lines != rows.Count {
		t.Errorf("%d flat rows have %d lines", rows.Count, lines)
	}
	if got := strings.Join(text(rows, 80), "\n"); !regexp.MustCompile("(?s)^" + pattern).MatchString(got) {
		t.Errorf("want %s; got\n%s", pattern, got)
	}
}

func TestEveryPaneHasItsOwnKeyAndSaysWhyItIsEmpty(t *testing.T) {
	f := recorded(t, searching("qqq"))
	for i, p := range All() {
		if p.Number != i+1 || p.Title(f) == "" {
			t.Errorf("pane %d has the number %d, and the title %q", i+1, p.Number, p.Title(f))
		}
		shows(t, p.Rows(f), "nothing matches /qqq")
	}
}
