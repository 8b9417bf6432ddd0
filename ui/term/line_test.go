package term

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestWrappingKeepsEveryLetterWithinTheWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	parts := []string{"word ", "a-very-long-unbroken-name-of-a-node", "日本語", " ", "e\u0301", "[red]", "\x1b[31m", "\n"}
	for range 3000 {
		var l Line
		for range r.IntN(12) {
			l = l.And(Style(r.IntN(3)), "%s", parts[r.IntN(len(parts))])
		}
		width := 6 + r.IntN(60)
		joined := ""
		for _, part := range l.Wrap(width, r.IntN(10)) {
			joined += part.String()
			if uniseg.StringWidth(strings.TrimRight(part.String(), " ")) > width {
				t.Fatalf("%q is wider than %d", part, width)
			}
		}
		if strings.ReplaceAll(joined, " ", "") != strings.ReplaceAll(l.String(), " ", "") || l.Clip(width).Width() > width {
			t.Fatalf("%q became %q, or %q, at width %d", l, joined, l.Clip(width), width)
		}
	}
}
