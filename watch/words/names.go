package words

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A NameSet shortens names by dropping what they share, and keeps what tells them apart. It is safe for concurrent use.
type NameSet struct {
	all     []string
	longest int
	// longestHost is the length of the longest name without its domain.
	longestHost func() int

	mu                sync.Mutex
	shortFormsByWidth map[int]map[string]string // by width, each name's short form
}

// NewNameSet makes a set. It does no work until a name must be shortened.
func NewNameSet(all []string) *NameSet {
	s := &NameSet{all: all, shortFormsByWidth: map[int]map[string]string{}}
	for _, name := range all {
		s.longest = max(s.longest, len(name))
	}
	s.longestHost = sync.OnceValue(func() (longest int) {
		for _, host := range withoutDomains(all) {
			longest = max(longest, len(host))
		}
		return longest
	})
	return s
}

// Updated is like NewNameSet, but returns s with its cached short forms if the names are the same. s may be nil.
func (s *NameSet) Updated(all []string) *NameSet {
	if s != nil && slices.Equal(s.all, all) {
		return s
	}
	return NewNameSet(all)
}

// Longest is the width at which nothing is shortened.
func (s *NameSet) Longest() int { return s.longest }

// LongestWithoutDomain is the width at which names lose only their domains.
func (s *NameSet) LongestWithoutDomain() int { return s.longestHost() }

// Fit shortens a name of the set to the width. No two names come out the same, however small the width.
func (s *NameSet) Fit(name string, width int) string { return cmp.Or(s.shortForms(width)[name], name) }

// Width is the length of the longest name, once all names are shortened to the limit.
func (s *NameSet) Width(limit int) (width int) {
	if s.longest <= limit {
		return s.longest
	}
	for _, short := range s.shortForms(limit) {
		width = max(width, len(short))
	}
	return width
}

// Resolve returns the one name that is shown as that text at some width.
func (s *NameSet) Resolve(shown string) (name string, found bool) {
	if slices.Contains(s.all, shown) {
		return shown, true
	}
	pieces := strings.Split(strings.Split(shown, "~")[0], gap)
	hasPieces := func(name string) bool {
		return !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(name, piece) })
	}
	candidates := slices.DeleteFunc(slices.Clone(s.all), func(name string) bool { return !hasPieces(name) })
	// From the width of the longest host on, no name changes any more until it is whole.
	for width := len(shown); width <= s.longestHost() && len(candidates) > 0; width++ {
		for _, candidate := range candidates {
			if s.Fit(candidate, width) != shown {
				continue
			}
			if name != "" && name != candidate {
				return "", false
			}
			name = candidate
		}
		if name != "" && len(candidates) == 1 {
			break
		}
	}
	return name, name != ""
}

// namePattern finds each word that may be a Kubernetes name, such as ip-10-0-1-5.ec2.internal.
var namePattern = regexp.MustCompile(`[a-zA-Z0-9]([-.a-zA-Z0-9]*[a-zA-Z0-9])?`)

// ShortenIn shortens the set's names where they stand in a text.
func (s *NameSet) ShortenIn(text string, width int) string {
	if s.longest <= width {
		return text
	}
	return namePattern.ReplaceAllStringFunc(text, func(w string) string { return s.Fit(w, width) })
}

// shortForms returns each name's short form at the width, or nil if no name needs one.
func (s *NameSet) shortForms(width int) map[string]string {
	if s.longest <= width {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shortFormsByWidth[width] == nil {
		s.shortFormsByWidth[width] = shortenAll(s.all, width)
	}
	return s.shortFormsByWidth[width]
}
