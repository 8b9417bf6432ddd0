package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// MisspeltLabel finds a label that the DaemonSet selects and no node has, with the one that was probably meant.
func MisspeltLabel(v *View, d *watch.DaemonSet) (want, near Label, found bool) {
	wanted := WantedLabels(d)
	for _, want := range wanted {
		near, found := NearestLabel(v, want)
		// A list of alternatives, or of machine types, is full of near neighbours.
		alternatives := Filter(wanted, func(l Label) bool { return l.Key == want.Key })
		manyValues := len(alternatives) > 1 || strings.Contains(want.Key, "instance")
		// Many charts select either of a label's old and new names.
		if found && !slices.Contains(wanted, near) && (near.Key != want.Key || !manyValues) {
			return want, near, true
		}
	}
	return Label{}, Label{}, false
}

// NearestLabel finds the label on some node that want, which no node has, was probably meant to be.
func NearestLabel(v *View, want Label) (Label, bool) {
	counts := CountLabels(v)
	nearest, cached := counts.nearest[want]
	if !cached && counts.Nodes[want] == 0 {
		for have := range counts.Nodes {
			// Of several, the first in the alphabet is taken, so that the answer is always the same.
			if mayBeMeant(want, have) && (nearest == Label{} || have.String() < nearest.String()) {
				nearest = have
			}
		}
		counts.nearest[want] = nearest
	}
	return nearest, nearest != Label{}
}

// mayBeMeant reports whether want is probably a typo, or an old name, for have.
func mayBeMeant(want, have Label) bool {
	if have.Key == want.Key {
		return want.Key != corev1.LabelHostname && IsTypo(want.Value, have.Value)
	}
	renamed := currentKeys.Replace(have.Key) == currentKeys.Replace(want.Key)
	if have.Value == want.Value {
		return renamed || IsTypo(want.Key, have.Key)
	}
	return renamed && want.Value == "true" && have.Value == "" // Role labels have had both values.
}

// currentKeys replaces deprecated label keys with today's.
var currentKeys = strings.NewReplacer(
	"failure-domain.beta.", "topology.",
	"beta.kubernetes.io/instance", "node.kubernetes.io/instance",
	"beta.kubernetes.io", "kubernetes.io",
	"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane",
)

// siblingMark matches what tells siblings apart, such as zone-a and zone-b, or pool1 and pool2. Those are no typos.
var siblingMark = regexp.MustCompile(`(?i)\d+[a-z]?|[-_.][a-z]$`)

// IsTypo reports whether a could be b mistyped: by one letter, by two that are swapped, or by its case.
func IsTypo(a, b string) bool {
	siblings := !strings.EqualFold(a, b) && siblingMark.ReplaceAllString(a, "") == siblingMark.ReplaceAllString(b, "")
	if a == b || siblings || min(len(a), len(b)) < 3 {
		return false
	}
	a = strings.ToLower(a)
	b = strings.ToLower(b)
	switch levenshtein.ComputeDistance(a, b) {
	case 0:
		return true
	case 1:
		// Short words that differ in one letter are often two words, such as gpu and cpu.
		return len(a) != len(b) || len(a) > 4
	case 2:
		return slices.Equal(sortedLetters(a), sortedLetters(b))
	}
	return false
}

func sortedLetters(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
