package words

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Either chooses between two words in the middle of a line.
func Either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Seconds is like Duration, but keeps the tenths of a time under two minutes.
func Seconds(s float64) string {
	if s < 120 {
		return fmt.Sprintf("%.1fs", s)
	}
	return Duration(time.Duration(s) * time.Second)
}

// ContainsAny reports whether s holds one of the parts.
func ContainsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// CompareBool orders false before true, for use in a sort.
func CompareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
