package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
)

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func seconds(s float64) string {
	if s < 120 {
		return fmt.Sprintf("%.1fs", s)
	}
	return words.Duration(time.Duration(s) * time.Second)
}

// on names the rows' nodes within a sentence.
func on(rows []placement.Row) string {
	if len(rows) == 1 {
		return rows[0].Node
	}
	return words.Count(len(rows), "node")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
