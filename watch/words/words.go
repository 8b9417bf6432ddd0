// Package words puts figures, names and untrusted text into sentences and
// shell commands, the same way everywhere.
package words

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Duration is short and as exact as a reader needs: 42s, 7m, 3h10m, 2d.
func Duration(d time.Duration) string {
	s := int(max(d, 0).Round(time.Second).Seconds())
	switch {
	case s < 120:
		return fmt.Sprintf("%ds", s)
	case s < 3570:
		return fmt.Sprintf("%dm", (s+30)/60)
	case s >= 48*3600:
		return fmt.Sprintf("%dd", s/86400)
	}
	m := (s + 30) / 60
	if m%60 == 0 {
		return fmt.Sprintf("%dh", m/60)
	}
	return fmt.Sprintf("%dh%dm", m/60, m%60)
}

// Count gives "1 pod" or "3 pods".
func Count(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, Agree(n, noun, noun+"s"))
}

// Agree picks the form that goes with n.
func Agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// List names the first few items and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Pairs gives labels as sorted key=value strings.
func Pairs(labels map[string]string) []string {
	pairs := make([]string, 0, len(labels))
	for _, k := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, k+"="+labels[k])
	}
	return pairs
}

// Labels writes labels as a selector: a=b,c=d.
func Labels(labels map[string]string) string { return strings.Join(Pairs(labels), ",") }

// Bytes uses binary units, as Kubernetes does.
func Bytes(n float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n >= 1024 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") + " " + units[0]
}

// Clip shortens s to at most n bytes of whole characters, plus an ellipsis.
// The result never shares memory with a longer s.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "..."
}

// Ends shortens s to about n bytes by leaving out its middle.
func Ends(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Clip(s, n*2/5) + strings.ToValidUTF8(s[len(s)-n*3/5:], "")
}
