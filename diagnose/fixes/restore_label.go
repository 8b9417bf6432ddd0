package fixes

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// RestoreLabel gives nodes the label that a DaemonSet selects, and that they have lost.
const RestoreLabel = "restore-label"

func init() {
	register(Fix{
		ID: RestoreLabel, Rank: 91, Rights: []Right{patchNodes},
		Plan: planDaemonSet(func(p *Plan, _ *placement.Table) error {
			p.effect("restarts nothing; its pod starts on %s", p.nodesPhrase())
			p.effect("everything else that selects the label may then run there too")
			p.Reversal = "puts the labels back as they were, which deletes those pods"
			p.Result = runsOnItsNodes(p.Offer)
			return nil
		}),
	})
}

// OfferRestoreLabel offers to put the label on the nodes.
func OfferRestoreLabel(v *facts.View, t *placement.Table, nodes []string, label facts.Label) finding.Offer {
	command := slices.Concat([]string{"label", "node"}, nodes, []string{label.String(), "--overwrite"})
	o := finding.Offer{
		ID: RestoreLabel, Title: fmt.Sprintf("Label %s with %s", words.List(nodes, 3), label),
		Cost: "starts its pod there; all else that selects the label may run there too", Subject: t.Ref(), UID: t.UID,
		Nodes: nodes, Patch: setField(label.Value, "metadata", "labels", label.Key),
		Command: v.Server.Command(command...),
	}
	for _, name := range nodes {
		o.Targets = append(o.Targets, watch.NodeRef(name))
	}
	return o
}

// runsOnItsNodes is the result that the DaemonSet has a ready pod on each of the offer's nodes.
func runsOnItsNodes(o finding.Offer) Result {
	return func(v *facts.View) (bool, string) {
		t := v.Table(o.Subject)
		if t == nil {
			return false, o.Subject.String() + " is gone"
		}
		pods := t.PodsByNode()
		covered := facts.Filter(o.Nodes, func(node string) bool { return pods[node] != nil && pods[node].Ready })
		return len(covered) == len(o.Nodes),
			fmt.Sprintf("its pod is ready on %d of %s", len(covered), words.Count(len(o.Nodes), "node"))
	}
}
