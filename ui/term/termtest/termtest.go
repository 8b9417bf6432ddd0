// Package termtest draws on a screen in memory, and compares what was drawn with a golden screen.
//
// A golden screen is a text file in the testdata folder of the package under test. After a deliberate change, rewrite
// the files with "go test ./ui/pane -update", and read their diff.
//
// Importing this package sets the local time zone to UTC, so that the screens are the same on every machine.
package termtest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	"kubevitals/ui/term"
)

var update = flag.Bool("update", false, "rewrite the golden screens in testdata")

func init() { time.Local = time.UTC }

// Draw calls draw with an empty screen of the given size, and returns the screen's text without trailing spaces.
func Draw(t *testing.T, width, height int, draw func(*term.Canvas)) string {
	t.Helper()
	screen := tcell.NewSimulationScreen("UTF-8")
	canvas := &term.Canvas{Screen: screen}
	if err := canvas.Init(); err != nil {
		t.Fatal(err)
	}
	defer canvas.Fini()
	screen.SetSize(width, height)
	canvas.Clear()
	draw(canvas)
	canvas.Show()

	var text strings.Builder
	for y := range height {
		line := ""
		for x := 0; x < width; {
			character, _, cells := screen.Get(x, y)
			line += character
			x += cells
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// Golden fails the test unless got is the text of testdata/NAME.txt. With -update, it writes that file instead.
func Golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Errorf("%v; -update writes the file. The screen is:\n%s", err, got)
		return
	}
	want := strings.ReplaceAll(string(content), "\r\n", "\n") // Git may convert line ends on Windows.
	if got != want {
		t.Errorf("the screen differs from %s, first on line %d; -update rewrites the file\n\nwant:\n%s\ngot:\n%s",
			path, firstDifferentLine(want, got), want, got)
	}
}

// firstDifferentLine counts lines from 1.
func firstDifferentLine(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return 1 + strings.Count(a[:same], "\n")
}
