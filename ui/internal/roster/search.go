package roster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kubevitals/ui/internal/widget"
	"kubevitals/watch"
)

// search keeps the rows that match every word of the pattern. A word is key=value or key!=value, a word that a row is
// known by, or part of its name. A fuzzy match counts only if nothing else does, since all that match can be marked.
func search[T any](pattern string, rows []T, name func(T) string, is func(row T, key, value string) bool) []T {
	for word := range strings.FieldsSeq(pattern) {
		key, value, paired := strings.Cut(word, "=")
		key, negated := strings.CutSuffix(key, "!")
		lower := strings.ToLower(word)
		found := slices.DeleteFunc(slices.Clone(rows), func(row T) bool {
			if paired {
				return is(row, key, value) == negated
			}
			return !strings.Contains(strings.ToLower(name(row)), lower) && !is(row, "", word)
		})
		if len(found) == 0 && !paired && !slices.Contains(states, lower) && !versionLike.MatchString(word) {
			found = widget.Search(word, rows, name)
		}
		rows = found
	}
	return rows
}

// A search for one of these that finds nothing means just that.
var (
	states      = []string{"ready", "notready", "unknown", Late, Pressure, Cordoned, Recovered, "tainted", Paused, Rolling}
	versionLike = regexp.MustCompile(`^v\d+\.`)
)

// SearchNodes knows a node by its state, cordoned, tainted, its roles, zone, pool and version, and any label.
func SearchNodes(pattern string, nodes []*Node) []*Node {
	return search(pattern, nodes, func(n *Node) string { return n.Label }, (*Node).is)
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

// SearchDaemonSets knows one by its state and its namespace.
func SearchDaemonSets(pattern string, all []*DaemonSet) []*DaemonSet {
	return search(pattern, all, func(d *DaemonSet) string { return d.Label }, func(d *DaemonSet, key, value string) bool {
		switch key {
		case "", "state":
			return strings.EqualFold(d.State, value) || strings.EqualFold(d.Rollout, value)
		case "namespace", "ns":
			return d.Namespace == value
		}
		return key == "image" && slices.ContainsFunc(d.Images, func(i string) bool { return strings.Contains(i, value) })
	})
}
