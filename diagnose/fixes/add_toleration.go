package fixes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// AddToleration lets a DaemonSet onto nodes whose taints bar it.
const AddToleration = "add-toleration"

func init() {
	register(Remedy{
		ID: AddToleration, Rank: 108, Rights: []Right{patchDaemonSets},
		For: forTable(func(v *facts.View, t *placement.Table) finding.Offer {
			if t.Selected == t.Targets {
				return finding.Offer{}
			}
			return OfferToleration(v, t, mostBarred(v, t))
		}),
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			planSpread(d, t)
			d.Reversal = "yes; but only a NoExecute taint removes the pods that have started there"
		}),
	})
}

// OfferToleration tolerates the taints that bar it from that node, and no others.
func OfferToleration(v *facts.View, t *placement.Table, node string) finding.Offer {
	barring := barring(v, t, node)
	if len(barring) == 0 {
		return finding.Offer{}
	}
	fixed, names := *t.DaemonSet, []string(nil)
	for _, taint := range barring {
		toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect}
		if taint.Value != "" {
			toleration.Operator, toleration.Value = corev1.TolerationOpEqual, taint.Value
		}
		fixed.Tolerations, names = append(slices.Clip(fixed.Tolerations), toleration), append(names, taint.ToString())
	}
	o := daemonSetOffer(t.DaemonSetRecord, nil, AddToleration,
		fmt.Sprintf("Let %s tolerate %s", t.Ref(), strings.Join(names, " and ")), "")
	o.Assumes = inTemplate(t.Tolerations, "tolerations")
	return spreading(v, editTemplate(v, o, fixed.Tolerations, "tolerations"), t, &fixed)
}

// barring is empty for a node that is down or on its way out, whose taints are there to keep every pod away.
// One that only lacks its network is waiting for a network plugin.
func barring(v *facts.View, t *placement.Table, node string) []corev1.Taint {
	n := v.Node(node)
	if n == nil || n.Node == nil || n.Node.RemovalTaint() != nil ||
		n.Readiness() != watch.Ready && (!t.InstallsCNI || !n.Node.LacksNetwork()) {
		return nil
	}
	return t.Untolerated(n.Node)
}

// mostBarred picks a node with the commonest taints, and a worker before one of the control plane.
func mostBarred(v *facts.View, t *placement.Table) (node string) {
	counts, best := map[string]int{}, 0
	for _, row := range t.Rows() {
		if row.State != placement.Tainted || len(barring(v, t, row.Node)) == 0 {
			continue
		}
		counts[row.Reason]++
		worker := !watch.ControlPlane(v.Node(row.Node).Node.Labels)
		if score := counts[row.Reason] + len(v.Nodes)*words.Bit(worker); score > best {
			node, best = row.Node, score
		}
	}
	return node
}
