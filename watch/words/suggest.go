package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends an error message with the candidate that word is most likely a slip for, if any.
func Suggest(word string, candidates []string) string {
	if near := nearest(word, candidates); near != "" {
		return fmt.Sprintf(" (did you mean %s?)", near)
	}
	return ""
}

func nearest(word string, candidates []string) string {
	best, limit := "", min(3, len(word)/4+1)+1
	for _, c := range candidates {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(c)); d < limit {
			best, limit = c, d
		}
	}
	// A part of one name alone, such as pause for pause-rollout.
	whole := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
		return !strings.HasPrefix(c, word+"-") && !strings.HasPrefix(c, word+".") && !strings.HasSuffix(c, "-"+word)
	})
	if best == "" && len(whole) == 1 {
		return whole[0]
	}
	return best
}

// Telling is the part of a long name that people know it by, and that none of the others has:
// its first label if it has a domain, or else as few of its last words as will do.
func Telling(name string, others []string) string {
	const long, least = 16, 4
	if len(name) <= long {
		return name
	}
	host, _, _ := strings.Cut(name, ".")
	parts := []string{host}
	for i := len(host) - least; len(host) > long && i > 0; i-- {
		if host[i-1] == '-' {
			parts = slices.Insert(parts, len(parts)-1, host[i:])
		}
	}
	for _, part := range parts {
		if !slices.ContainsFunc(others, func(other string) bool {
			label, _, _ := strings.Cut(other, ".")
			return other != name && (label == part || strings.HasSuffix(label, "-"+part))
		}) {
			return part
		}
	}
	return name
}
