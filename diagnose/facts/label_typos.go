package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
)

// NearestLabel finds a label on some node that want, which none has, was probably meant to be.
func NearestLabel(v *View, want Label) (Label, bool) {
	index := CountLabels(v)
	near, known := index.near[want]
	if !known && index.Nodes[want] == 0 {
		for have := range index.Nodes {
			if want.meant(have) && (near == Label{} || have.String() < near.String()) {
				near = have
			}
		}
		index.near[want] = near
	}
	return near, near != Label{}
}

// meant reports whether l is probably a slip, or an old name, for have.
func (l Label) meant(have Label) bool {
	switch {
	case have.Key == l.Key:
		return l.Key != corev1.LabelHostname && IsTypo(l.Value, have.Value)
	case have.Value == l.Value:
		return currentName(have.Key) == currentName(l.Key) || IsTypo(l.Key, have.Key)
	}
	return l.Value == "true" && have.Value == "" && currentName(have.Key) == currentName(l.Key)
}

var currentName = strings.NewReplacer("failure-domain.beta.", "topology.", "beta.kubernetes.io/instance",
	"node.kubernetes.io/instance", "beta.kubernetes.io", "kubernetes.io",
	"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane").Replace

// Siblings such as zone-a and zone-b, or pool1 and pool2, are not slips.
var sibling = regexp.MustCompile(`\d+[a-z]?|[-_.][a-z]$`)

// IsTypo reports whether a could be b mistyped: one letter, two swapped, or the case.
func IsTypo(a, b string) bool {
	if a == b || min(len(a), len(b)) < 3 || sibling.ReplaceAllString(a, "") == sibling.ReplaceAllString(b, "") {
		return false
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 1 && len(a) == len(b) {
		return len(a) > 4 // ssd and hdd, gpu and cpu
	}
	return distance <= 1 ||
		distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
