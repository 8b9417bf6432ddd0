package roster

import (
	"regexp"
	"slices"
	"strings"

	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A search is words that must all match, such as "cordoned zone=eu-west-1a v1.33". search narrows the rows word by word
// with matchWord. Only a word that matches nothing is tried as a fuzzy name. The methods at the end of the file say
// what nodes and DaemonSets can be searched by.

// Spot is the word that finds the machines which a cloud may take away.
const Spot = "spot"

// SearchNodes returns the nodes that match every word of the pattern. A word is a part of a name, a state such as
// cordoned or tainted, a role, a zone, a pool, a version, spot or an instance type, or key=value for one of these, for
// a part of a pod's name or for any label.
func SearchNodes(pattern string, nodes []*Node) []*Node {
	found, _ := search(pattern, nodes)
	return found
}

// SearchDaemonSets returns the DaemonSets that match every word of the pattern. A word is a part of a name, a state, or
// key=value for the state, the namespace or an image.
func SearchDaemonSets(pattern string, daemonSets []*DaemonSet) []*DaemonSet {
	found, _ := search(pattern, daemonSets)
	return found
}

// IsGuess reports whether the pattern finds rows of that kind only by a fuzzy match, or has a likely typo.
func IsGuess(pattern, kind string, nodes []*Node, daemonSets []*DaemonSet) bool {
	if kind == watch.KindNode {
		_, guessed := search(pattern, nodes)
		return guessed
	}
	_, guessed := search(pattern, daemonSets)
	return guessed
}

// A searchable is a row that can be searched for.
type searchable interface {
	searchName() string
	zoneAndPool() (zone, pool string)
	// hasValue reports whether the row has the value under the key. An empty key stands for any of the usual keys.
	hasValue(key, value string) bool
}

// selectorSyntax turns a label selector, as kubectl takes it, into a search.
var selectorSyntax = strings.NewReplacer(",", " ", "==", "=")

// search returns the rows that match every word of the pattern. The result is guessed if a word matched names only
// fuzzily, or may be mistyped.
func search[T searchable](pattern string, all []T) (rows []T, guessed bool) {
	rows = all
	for word := range strings.FieldsSeq(selectorSyntax.Replace(pattern)) {
		guessed = guessed || isLikelyTypo(word, all)
		found := matchWord(word, rows)
		if len(found) == 0 && mayBeFuzzy(word) {
			found = widget.Search(word, rows, T.searchName)
			guessed = true
		}
		rows = found
	}
	return rows, guessed
}

// isLikelyTypo reports whether the word is a key!=value that excludes no row, and whose value is not a known state.
func isLikelyTypo[T searchable](word string, all []T) bool {
	_, value, negated := strings.Cut(word, "!=")
	return negated && !isState(value) && len(matchWord(word, all)) == len(all)
}

// matchWord returns the rows that match one word of a search, without any fuzziness.
func matchWord[T searchable](word string, rows []T) []T {
	if key, value, isPair := strings.Cut(word, "="); isPair {
		key, negated := strings.CutSuffix(key, "!")
		return filter(rows, func(row T) bool { return row.hasValue(key, value) != negated })
	}
	lower := strings.ToLower(word)
	inZoneOrPool := func(row T, contains func(text, part string) bool) bool {
		zone, pool := row.zoneAndPool()
		return contains(zone, lower) || contains(pool, lower)
	}
	// If "1a" is a whole word of some zone or pool, it means that zone or pool. It must not also find the nodes whose
	// names happen to have those letters in a hash.
	contains := containsPart
	if slices.ContainsFunc(rows, func(row T) bool { return inZoneOrPool(row, containsWord) }) {
		contains = containsWord
	}
	return filter(rows, func(row T) bool {
		return contains(row.searchName(), lower) || inZoneOrPool(row, contains) || row.hasValue("", word)
	})
}

func filter[T any](rows []T, keep func(T) bool) []T {
	kept := make([]T, 0, len(rows))
	for _, row := range rows {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

// containsPart reports whether the text, in lower case, contains the part anywhere.
func containsPart(text, part string) bool { return strings.Contains(strings.ToLower(text), part) }

// containsWord reports whether the text, in lower case, has the word between dashes, dots, underscores or its own ends.
func containsWord(text, word string) bool {
	text = strings.ToLower(text)
	isBoundary := func(i int) bool { return i < 0 || i == len(text) || strings.IndexByte("-._", text[i]) >= 0 }
	from := 0
	for {
		offset := strings.Index(text[from:], word)
		if offset < 0 {
			return false
		}
		start := from + offset
		if isBoundary(start-1) && isBoundary(start+len(word)) {
			return true
		}
		from = start + 1
	}
}

var (
	states = []string{
		"ready", "notready", "unknown", Late, Pressure, Cordoned, Recovered, "tainted", Spot, Paused, Rolling,
	}
	// versionLike matches the start of a version, such as v1.33.
	versionLike = regexp.MustCompile(`^v\d+\.`)
)

func isState(word string) bool { return slices.Contains(states, strings.ToLower(word)) }

// minFuzzyLength keeps short words from matching fuzzily, since their few letters are in every name.
const minFuzzyLength = 3

// mayBeFuzzy reports whether a word that finds nothing may be tried as a fuzzy name. For a state, a version or
// key=value, finding nothing is the right answer.
func mayBeFuzzy(word string) bool {
	exact := isState(word) || versionLike.MatchString(word) || strings.Contains(word, "=")
	return len(word) >= minFuzzyLength && !exact
}

func (n *Node) searchName() string { return n.Label }

func (n *Node) zoneAndPool() (zone, pool string) { return n.Zone, n.Pool }

// usualNodeKeys are the keys under which a word with no key is looked for.
var usualNodeKeys = []string{"state", "zone", "pool", "role", "version", "machine"}

func (n *Node) hasValue(key, value string) bool {
	isValue := func(have string) bool { return have != "" && strings.EqualFold(have, value) }
	switch key {
	case "":
		return slices.ContainsFunc(usualNodeKeys, func(key string) bool { return n.hasValue(key, value) })
	case "state":
		cordoned := n.cordoned && isValue(Cordoned)
		tainted := isValue("tainted") && len(n.Taints()) > 0
		inState := isValue(n.State) || isValue(string(n.Readiness()))
		return inState || cordoned || tainted
	case "zone":
		return isValue(n.Zone)
	case "pool":
		return isValue(n.Pool)
	case "role":
		return n.Role != "" && slices.ContainsFunc(strings.Split(n.Role, ","), isValue)
	case "version":
		return versionMatches(n.Version, value)
	case "machine":
		return n.Node != nil && isKindOfMachine(n.Node, value)
	}
	if n.Node == nil { // It is not registered.
		return false
	}
	// Any other key may be that of a label.
	if have, labelled := n.Node.Labels[key]; labelled && have == value {
		return true
	}
	hasName := func(p *watch.Pod) bool { return strings.Contains(p.Name, value) || p.Ref().String() == value }
	return (key == "type" && isKindOfMachine(n.Node, value)) || (key == "pod" && slices.ContainsFunc(n.Pods, hasName))
}

// isKindOfMachine reports whether the word is spot for a spot machine, or its instance type or that type's family.
func isKindOfMachine(n *watch.Node, word string) bool {
	if strings.EqualFold(word, Spot) {
		return n.IsSpot()
	}
	instanceType := n.InstanceType()
	family, _, _ := strings.Cut(instanceType, ".")
	return instanceType != "" && (strings.EqualFold(instanceType, word) || strings.EqualFold(family, word))
}

// ColumnsOfSearch returns the keys of the columns of nodes that tell more about what a search asks for.
func ColumnsOfSearch(pattern string) (keys []string) {
	columns := map[string]string{Cordoned: "cordoned", "tainted": "taints", Spot: "spot"}
	for word := range strings.FieldsSeq(strings.ToLower(pattern)) {
		if key, has := columns[strings.TrimPrefix(word, "state=")]; has {
			keys = append(keys, key)
		}
	}
	return keys
}

// versionMatches reports whether a version such as v1.33.5 begins with the wanted numbers, such as 1.33 or v1.33.5.
func versionMatches(have, want string) bool {
	have = strings.TrimPrefix(have, "v")
	want = strings.TrimSuffix(strings.TrimPrefix(want, "v"), ".")
	// A lone number, such as 1, is not taken for a version.
	if !strings.Contains(want, ".") {
		return false
	}
	return have == want || strings.HasPrefix(have, want+".")
}

func (d *DaemonSet) searchName() string { return d.Label }

func (d *DaemonSet) zoneAndPool() (zone, pool string) { return "", "" }

func (d *DaemonSet) hasValue(key, value string) bool {
	switch key {
	case "", "state":
		return strings.EqualFold(d.State, value) || strings.EqualFold(d.Rollout, value)
	case "namespace", "ns":
		return d.Namespace == value
	case "image":
		return slices.ContainsFunc(d.Images, func(image string) bool { return strings.Contains(image, value) })
	}
	return false
}
