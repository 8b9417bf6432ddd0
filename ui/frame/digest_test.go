package frame_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/frame/frametest"
)

func TestAFrameThatReusesAnotherEqualsANewOne(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	for _, step := range []struct {
		name string
		edit func(*frame.View)
	}{
		{"nothing", func(*frame.View) {}},
		{"a search", frametest.Search("web")},
		{"the search's end", frametest.Search("")},
		{"a mute", func(v *frame.View) { v.Session.Mute(f.Findings[0], f.Symptoms(f.Findings[0]), time.Hour) }},
		{"a namespace", func(v *frame.View) { v.Namespace = "logging" }},
		{"the mute's end", func(v *frame.View) { v.Session.Unmute() }},
		{"a shorter window", func(v *frame.View) { v.Window = time.Second }},
		{"only faults", frametest.FaultsOnly},
	} {
		v := f.View
		step.edit(&v)
		f = f.Next(v, f.Diagnosis)
		if got, want := outline(f), outline(frame.New(v, f.Diagnosis)); got != want {
			t.Errorf("after %s, the frame has\n%s\nand a new one has\n%s", step.name, got, want)
		}
	}
}

// outline has a line for each story, node and DaemonSet that the frame shows.
func outline(f *frame.Frame) string {
	var text strings.Builder
	fmt.Fprintln(&text, f.Problems, f.Muted, len(f.VisibleFindings), f.ChangeLegend())
	for _, story := range f.Stories {
		fmt.Fprintln(&text, story.Root().ID, len(f.Effects[story.Root()]))
	}
	for _, n := range f.MatchedNodes {
		fmt.Fprintln(&text, n.Name, n.State, n.Weight)
	}
	for _, d := range f.DaemonSetRows {
		fmt.Fprintln(&text, d.Label, d.State)
	}
	return text.String()
}
