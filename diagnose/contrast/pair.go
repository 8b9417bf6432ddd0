package contrast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Mismatch is one property in which two nodes differ. A value is empty where a node lacks the property.
type Mismatch struct{ Name, Own, Other string }

// OfPair lists all in which two Nodes, their kubelets' settings and their DaemonSets differ. It also counts what is
// alike.
func OfPair(v *facts.View, own, other *watch.NodeRecord) (mismatches []Mismatch, alike int) {
	bothHaveSettings := own.KubeletConfig != "" && other.KubeletConfig != ""
	ours, theirs := propertiesOf(v, own, bothHaveSettings), propertiesOf(v, other, bothHaveSettings)
	all := maps.Clone(ours)
	maps.Copy(all, theirs)
	labelsLast := func(a, b trait) int {
		return cmp.Or(words.CompareBool(a.isLabel(), b.isLabel()), strings.Compare(a.name, b.name))
	}
	for _, t := range slices.SortedFunc(maps.Keys(all), labelsLast) {
		switch {
		case t.name == "label "+corev1.LabelHostname:
		case t.isAlike(ours[t], theirs[t]):
			alike++
		default:
			mismatches = append(mismatches, Mismatch{strings.TrimPrefix(t.name, "its "), ours[t], theirs[t]})
		}
	}
	return mismatches, alike
}

func propertiesOf(v *facts.View, n *watch.NodeRecord, withSettings bool) map[trait]string {
	properties := traitsOf(n.Node)
	for _, c := range n.Node.Conditions {
		properties[trait{"condition " + c.Type, Other}] = c.Status
	}
	if n.Node.Unschedulable {
		properties[trait{"cordoned", Other}] = "yes"
	}
	if withSettings {
		for name, value := range n.KubeletConfig.Settings() {
			properties[trait{"kubelet's " + name, Kubelet}] = value
		}
	}
	for _, p := range n.Pods {
		t := v.Table(p.Workload())
		if t == nil || p.Deleting {
			continue
		}
		state := words.Either(p.Ready, "ready", "not ready") + words.Either(t.Outdated(p), ", old template", "")
		properties[trait{"DaemonSet " + t.Ref().String(), Other}] = state
	}
	return properties
}
