package ui

import (
	"fmt"
)

// glyphs are the characters that depend on the locale.
type glyphs struct {
	cursor, branch, rule, divider string
	ready, wasReady, gap          string
	bars                          string
}

var (
	unicodeGlyphs = glyphs{"▶", "└", "─", "│", "█", "░", "·", "▁▂▃▄▅▆▇█"}
	asciiGlyphs   = glyphs{">", "`", "-", "|", "#", "-", ".", "_.:-=+*#"}
)

// spark draws values against top. A negative one is unknown.
func (g glyphs) spark(values []float64, top float64) string {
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

func (g glyphs) legend() string {
	return fmt.Sprintf("Seen by us: %s Ready, X NotReady, ? Unknown. Remembered by the cluster: %s, x, u. Not seen: %s", g.ready, g.wasReady, g.gap)
}
