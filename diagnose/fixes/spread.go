package fixes

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// spreading completes an offer after which the DaemonSet is as in edited, with the nodes that it would gain.
// It returns the zero Offer if there are none, since that edit would cure nothing.
func spreading(v *facts.View, o finding.Offer, t *placement.Table, edited *watch.DaemonSet) finding.Offer {
	record, barred := *t.DaemonSetRecord, func(row placement.Row) bool {
		return row.State == placement.NotSelected || row.State == placement.Tainted
	}
	record.DaemonSet = edited
	for _, row := range placement.New(v.Snapshot, &record).Rows() {
		if !barred(row) && barred(t.Row(row.Node)) {
			o.Nodes = append(o.Nodes, row.Node)
		}
	}
	if len(o.Nodes) == 0 {
		return finding.Offer{}
	}
	o.Cost = "starts its pod on " + words.Count(len(o.Nodes), "node")
	if t.Targets > 0 {
		o.Cost += "; " + t.Restarts(t.Targets)
	}
	return o
}

// planSpread words such an edit. Its promise is the usual one, that those nodes are out of trouble.
func planSpread(d *Draft, t *placement.Table) {
	d.effect("starts its pod on %s", d.nodes())
	if t.Targets > 0 {
		d.effect("%s", t.Restarts(t.Targets))
	}
	if slices.ContainsFunc(d.Offer.Nodes, func(name string) bool {
		n := d.Node(name)
		return n != nil && n.Node != nil && watch.ControlPlane(n.Node.Labels)
	}) {
		d.guard("it would start on the control plane's nodes")
	}
	d.Reversal = "yes; its pods on those nodes are then deleted"
}
