package fixes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// ExcludeNodes keeps a DaemonSet off the nodes on which it is in trouble.
const ExcludeNodes = "exclude-nodes"

func init() {
	register(Remedy{
		ID: ExcludeNodes, Rank: 110, Rights: []Right{patchDaemonSets},
		For:  forTable(func(v *facts.View, t *placement.Table) finding.Offer { return OfferExcludeNodes(v, t, t.Troubles) }),
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) { d.dropTargets(t, 0) }),
	})
}

// OfferExcludeNodes goes by the hostname label, since 1.9 cannot match on names.
func OfferExcludeNodes(v *facts.View, t *placement.Table, rows []placement.Row) finding.Offer {
	if len(rows) > 0 && t.Added.Witness != nil { // the edit replaces every pod
		rows = WithExposed(t, rows)
	}
	key, hosts := commonKey(v, rows), map[string]bool{}
	for _, row := range rows {
		hosts[v.Node(row.Node).Node.Labels[key]] = true
	}
	if len(rows) == 0 || len(rows) == t.Targets || hosts[""] {
		return finding.Offer{}
	}
	required := cmp.Or(t.Affinity.DeepCopy(), &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)})
	for i := range required.NodeSelectorTerms { // terms are alternatives, so each needs it
		term := &required.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
			Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: slices.Sorted(maps.Keys(hosts)),
		})
	}
	o := placementOffer(t, rows, ExcludeNodes,
		"Keep it off "+words.Either(key == corev1.LabelHostname, facts.NameNodes(rows), "such nodes, by their label "+key),
		fmt.Sprintf("%s; no longer runs on %s", t.Restarts(t.Targets-len(rows)), facts.NameNodes(rows)))
	return editAffinity(v, o, t, required)
}

// commonKey is the label to exclude by. Virtual nodes come and go with their pods, so their names are of no use.
func commonKey(v *facts.View, rows []placement.Row) string {
	keys := sets.New[string]()
	for _, row := range rows {
		key, _, _ := v.Node(row.Node).Node.Virtual()
		keys.Insert(cmp.Or(key, corev1.LabelHostname))
	}
	if keys.Len() != 1 {
		return corev1.LabelHostname
	}
	return keys.UnsortedList()[0]
}
