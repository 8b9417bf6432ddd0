package fixes

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func nodeOffer(v *facts.View, n *watch.NodeRecord, id, title, cost string, command ...string) finding.Offer {
	if n.Node == nil {
		return finding.Offer{}
	}
	ref := watch.NodeRef(n.Name)
	return finding.Offer{
		ID: id, Title: title, Cost: cost, Command: v.Server.Command(command...), Subject: ref, UID: n.Node.UID,
		Targets: []watch.Ref{ref},
	}
}

// forNode adapts an offer on a node to Remedy.For.
func forNode(offer func(*facts.View, *watch.NodeRecord) finding.Offer) func(*facts.View, watch.Ref) finding.Offer {
	return func(v *facts.View, object watch.Ref) finding.Offer {
		if n := v.Node(object.Name); object.Kind == watch.KindNode && n != nil && n.Node != nil {
			return offer(v, n)
		}
		return finding.Offer{}
	}
}

// planSchedulable words a cordon or an uncordon, and promises that it holds.
func planSchedulable(d *Draft, cordoned bool) {
	name, open := d.Offer.Subject.Name, 0
	for n := range d.Registered() {
		if n.Readiness() == watch.Ready && !n.Node.Unschedulable && !slices.Contains(d.Subjects, n.Name) {
			open++
		}
	}
	d.effect("%s; %s Ready and open to pods", d.Offer.Cost,
		words.Count(open, "other node")+words.Agree(open, " is", " are"))
	d.Reversal = "yes"
	d.Result = func(c Cluster) (bool, string) {
		switch n := c.Node(name); {
		case n == nil || n.Node == nil:
			return false, name + " is gone"
		case n.Node.Unschedulable:
			return cordoned, name + " is cordoned"
		}
		return !cordoned, name + " takes pods"
	}
}
