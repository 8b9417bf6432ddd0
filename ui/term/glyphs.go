package term

import (
	"fmt"
	"math"
	"strings"

	"kubevitals/watch/words"
)

// Glyphs are the characters that depend on the locale.
type Glyphs struct {
	Cursor, Branch, Rule, Divider string
	Ready, RememberedReady, Gap   string
	// Full and Empty make a gauge. Down and Up mark the column that is sorted by.
	Full, Empty, Down, Up string
	bars                  string
}

var (
	Unicode = Glyphs{"▶", "└", "─", "│", "■", "─", "·", "━", "─", "▼", "▲", "▁▂▃▄▅▆▇█"}
	ASCII   = Glyphs{">", "`", "-", "|", "#", "-", ".", "=", ".", "v", "^", "_.:-=+*#"}
)

// Gauge fills that share of the width. Any share above none shows.
func (g Glyphs) Gauge(look Style, share float64, width int) Line {
	full := max(0, min(width, max(words.Bit(share > 0), int(math.Round(share*float64(width))))))
	return Line{{look, strings.Repeat(g.Full, full)}, {Track, strings.Repeat(g.Empty, max(0, width-full))}}
}

// Sparkline draws values against top. A negative one is unknown.
func (g Glyphs) Sparkline(values []float64, top float64) string {
	bars, out := []rune(g.bars), make([]rune, len(values))
	for i, v := range values {
		out[i] = ' '
		if v >= 0 {
			level := int(min(1, v/max(top, 1e-9))*float64(len(bars)-1) + 0.5)
			out[i] = bars[level]
		}
	}
	return string(out)
}

func (g Glyphs) Legend() string {
	return fmt.Sprintf("Seen by us: %s Ready, X NotReady, ? Unknown. Remembered by the cluster: %s, x, u. Not seen: %s. "+
		"Changes: R rollout, B reboot, C cordon, F fix",
		g.Ready, g.RememberedReady, g.Gap)
}
