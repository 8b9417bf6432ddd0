package roster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A searchable is a kind of row.
type searchable[T any] struct {
	name func(T) string
	// groups are the row's zone and pool, or its like.
	groups func(T) [2]string
	// is reports whether the row has that value under the key or, with no key, is known by that word.
	is func(row T, key, value string) bool
}

// search keeps the rows that match every word of the pattern.
// Guessed is set if a word matched only as a fuzzy name, or may be mistyped since it excludes what no row has.
func (s searchable[T]) search(pattern string, rows []T) (_ []T, guessed bool) {
	all := rows
	// A selector as kubectl takes it is a search too.
	pattern = strings.NewReplacer(",", " ", "==", "=").Replace(pattern)
	for word := range strings.FieldsSeq(pattern) {
		found := s.matching(word, rows)
		if _, value, negated := strings.Cut(word, "!="); negated && !slices.Contains(states, strings.ToLower(value)) {
			guessed = guessed || len(s.matching(word, all)) == len(all)
		}
		if len(found) == 0 && mayBeFuzzy(word) {
			found = widget.Search(word, rows, s.name)
			guessed = true
		}
		rows = found
	}
	return rows, guessed
}

func (s searchable[T]) matching(word string, rows []T) []T {
	keep := func(test func(T) bool) []T {
		return slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !test(row) })
	}
	if key, value, paired := strings.Cut(word, "="); paired {
		key, negated := strings.CutSuffix(key, "!")
		return keep(func(row T) bool { return s.is(row, key, value) != negated })
	}
	lower := strings.ToLower(word)
	inGroup := func(row T, has func(text, part string) bool) bool {
		groups := s.groups(row)
		return has(groups[0], lower) || has(groups[1], lower)
	}
	// A word of a zone or a pool means that zone or pool, and not the hashes in other nodes' names that happen to hold it.
	has := hasPart
	if slices.ContainsFunc(rows, func(row T) bool { return inGroup(row, hasWord) }) {
		has = hasWord
	}
	return keep(func(row T) bool { return has(s.name(row), lower) || inGroup(row, has) || s.is(row, "", word) })
}

func hasPart(text, part string) bool { return strings.Contains(strings.ToLower(text), part) }

// hasWord reports whether the text has the part between dashes, dots or its own ends.
func hasWord(text, part string) bool {
	text = strings.ToLower(text)
	separates := func(i int) bool { return i < 0 || i == len(text) || strings.IndexByte("-._", text[i]) >= 0 }
	for from := 0; ; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return false
		}
		from += at + 1
		if separates(from-2) && separates(from-1+len(part)) {
			return true
		}
	}
}

// mayBeFuzzy is false for a word whose finding nothing means just that, or whose few letters are in every name.
func mayBeFuzzy(word string) bool {
	known := slices.Contains(states, strings.ToLower(word)) || versionLike.MatchString(word)
	return len(word) >= 3 && !known && !strings.Contains(word, "=")
}

var (
	states      = []string{"ready", "notready", "unknown", Late, Pressure, Cordoned, Recovered, "tainted", Paused, Rolling}
	versionLike = regexp.MustCompile(`^v\d+\.`)
)

var searchableNodes = searchable[*Node]{
	name:   func(n *Node) string { return n.Label },
	groups: func(n *Node) [2]string { return [2]string{n.Zone, n.Pool} },
	is:     (*Node).is,
}

// SearchNodes knows a node by its state, cordoned, tainted, its roles, zone, pool and version, and any label.
func SearchNodes(pattern string, nodes []*Node) []*Node {
	found, _ := searchableNodes.search(pattern, nodes)
	return found
}

// IsGuess reports whether the pattern finds rows of that kind only by a fuzzy match, or by a likely typo.
func IsGuess(pattern, kind string, nodes []*Node, daemonSets []*DaemonSet) (guessed bool) {
	if kind == watch.KindNode {
		_, guessed = searchableNodes.search(pattern, nodes)
	} else {
		_, guessed = searchableDaemonSets.search(pattern, daemonSets)
	}
	return guessed
}

func (n *Node) is(key, value string) bool {
	equal := func(have string) bool { return have != "" && strings.EqualFold(have, value) }
	switch key {
	case "":
		return n.is("state", value) || n.is("zone", value) || n.is("pool", value) || n.is("role", value) ||
			n.is("version", value)
	case "state":
		return equal(n.State) || equal(string(n.Readiness())) || n.cordoned && equal(Cordoned) ||
			equal("tainted") && len(n.Taints()) > 0
	case "zone":
		return equal(n.Zone)
	case "pool":
		return equal(n.Pool)
	case "role":
		return n.Role != "" && slices.ContainsFunc(strings.Split(n.Role, ","), equal)
	case "version":
		have, want := strings.TrimPrefix(n.Version, "v"), strings.TrimSuffix(strings.TrimPrefix(value, "v"), ".")
		return strings.Contains(want, ".") && (have == want || strings.HasPrefix(have, want+"."))
	}
	have, labelled := cmp.Or(n.Node, &watch.Node{}).Labels[key]
	return labelled && have == value
}

var searchableDaemonSets = searchable[*DaemonSet]{
	name:   func(d *DaemonSet) string { return d.Label },
	groups: func(*DaemonSet) [2]string { return [2]string{} },
	is:     (*DaemonSet).is,
}

// SearchDaemonSets knows one by its state and its namespace.
func SearchDaemonSets(pattern string, all []*DaemonSet) []*DaemonSet {
	found, _ := searchableDaemonSets.search(pattern, all)
	return found
}

func (d *DaemonSet) is(key, value string) bool {
	switch key {
	case "", "state":
		return strings.EqualFold(d.State, value) || strings.EqualFold(d.Rollout, value)
	case "namespace", "ns":
		return d.Namespace == value
	}
	return key == "image" && slices.ContainsFunc(d.Images, func(i string) bool { return strings.Contains(i, value) })
}
