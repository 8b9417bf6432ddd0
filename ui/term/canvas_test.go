package term

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
)

func TestPassingOnOnlyDifferencesShowsTheWholeFrame(t *testing.T) {
	screen := tcell.NewSimulationScreen("UTF-8")
	c := &Canvas{Screen: screen}
	if err := c.Init(); err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(5, 5))
	for frame := range 500 {
		if frame%20 == 0 {
			screen.SetSize(10+r.IntN(3), 1+r.IntN(2))
		}
		var want Line
		for range 4 {
			want = want.And(Style(r.IntN(2)), "%s", []string{"a", "日", " ", "█"}[r.IntN(4)])
		}
		width, height := screen.Size()
		c.Clear()
		want.Draw(c, 0, height-1, width, false)
		c.Show()
		got := ""
		for x := 0; x < width; {
			text, _, cells := screen.Get(x, height-1)
			got += text
			x += cells
		}
		if strings.TrimRight(got, " ") != strings.TrimRight(want.String(), " ") {
			t.Fatalf("frame %d shows %q, not %q", frame, got, want)
		}
	}
}
