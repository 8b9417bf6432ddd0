package fixes

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func daemonSetOffer(d *watch.DaemonSetRecord, rows []placement.Row, id, title, cost string) finding.Offer {
	o := finding.Offer{ID: id, Title: title, Cost: cost, Subject: d.Ref(), UID: d.UID}
	for _, row := range rows {
		o.Nodes = append(o.Nodes, row.Node)
	}
	return o
}

// placementOffer is a daemonSetOffer that holds only while the trouble on those rows does.
func placementOffer(t *placement.Table, rows []placement.Row, id, title, cost string) finding.Offer {
	o := daemonSetOffer(t.DaemonSetRecord, rows, id, title, cost)
	o.Grounds.Placement = &finding.PlacementGrounds{Added: t.Added, Exposed: t.Exposed}
	return o
}

// forTable adapts an offer on a DaemonSet to Remedy.For.
func forTable(offer func(*facts.View, *placement.Table) finding.Offer) func(*facts.View, watch.Ref) finding.Offer {
	return func(v *facts.View, object watch.Ref) finding.Offer {
		if t := v.Table(object); t != nil {
			return offer(v, t)
		}
		return finding.Offer{}
	}
}

// editDaemonSet makes o apply the merge patch to its subject.
func editDaemonSet(v *facts.View, o finding.Offer, patch map[string]any) finding.Offer {
	text, _ := json.Marshal(patch) // maps, strings and API types
	o.Patch, o.Targets = patch, []watch.Ref{o.Subject}
	o.Command = v.Server.Command("patch", "daemonset", o.Subject.Name, "-n", o.Subject.Namespace, "--type=merge", "-p",
		string(text))
	return o
}

// editTemplate makes o set one field of the pod template's spec.
func editTemplate(v *facts.View, o finding.Offer, value any, path ...string) finding.Offer {
	return editDaemonSet(v, o, inTemplate(value, path...))
}

// editAffinity makes o replace the nodes that the template requires, unless someone else has changed them.
func editAffinity(v *facts.View, o finding.Offer, t *placement.Table, required *corev1.NodeSelector) finding.Offer {
	path := []string{"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"}
	o.Assumes = inTemplate(t.Affinity, path...)
	return editTemplate(v, o, required, path...)
}

// WithExposed adds the nodes that lack the added selector, and are well only until their pod is replaced.
func WithExposed(t *placement.Table, rows []placement.Row) []placement.Row {
	if t.Added.Source == placement.Leftover {
		return rows
	}
	listed := map[string]bool{}
	for _, row := range rows {
		listed[row.Node] = true
	}
	rows = slices.Clone(rows)
	for _, node := range t.Exposed {
		if !listed[node] {
			rows = append(rows, placement.Row{Node: node})
		}
	}
	return rows
}

func inTemplate(value any, path ...string) map[string]any {
	return nest(value, append([]string{"spec", "template", "spec"}, path...)...)
}

// maxFacts bounds the nodes whose labels are read again before a write.
const maxFacts = 10

// planDaemonSet adapts a plan that is made from a DaemonSet's placement. The plan rests on
// the namespace's selector and the nodes' labels, and promises that the nodes are cured.
func planDaemonSet(plan func(*Draft, *placement.Table)) func(*Draft) {
	return func(d *Draft) {
		o := d.Offer
		t := d.Table(o.Subject)
		if t == nil {
			d.Refusal = "we no longer see where " + o.Subject.String() + " runs"
			return
		}
		if ns := d.Namespaces[o.Subject.Namespace]; ns != nil {
			for _, key := range []string{watch.SelectorAnnotation, watch.OpenShiftSelectorAnnotation} {
				d.restOn(watch.Ref{Kind: watch.KindNamespace, Name: ns.Name}, "annotations", key, ns.Selectors)
			}
		}
		for _, name := range o.Nodes[:min(len(o.Nodes), maxFacts)] {
			if n := d.Node(name); n != nil && n.Node != nil {
				for key := range t.Added.Selector {
					d.restOn(watch.NodeRef(name), "labels", key, n.Node.Labels)
				}
			}
		}
		d.Reversal, d.Result = "yes; that restarts its pods again", cured(t, o, d.Rate(t.DaemonSetRecord), d.Now)
		plan(d, t)
	}
}

// nodes names the offer's within a sentence.
func (d *Draft) nodes() string {
	return fmt.Sprintf("%s (%s)", words.Count(len(d.Offer.Nodes), "node"), words.List(d.Offer.Nodes, 5))
}

// dropTargets words an edit after which the offer's nodes, and that many more, are no targets.
func (d *Draft) dropTargets(t *placement.Table, more int) {
	count := len(d.Offer.Nodes)
	d.effect("%s", t.Restarts(t.Targets-count-more))
	d.effect("%s %s being %s", d.nodes(), words.Agree(count, "stops", "stop"), words.Agree(count, "a target", "targets"))
}

// stuckPods lists the pods in trouble on the offer's nodes.
func (d *Draft) stuckPods(t *placement.Table) (pods []*watch.Pod) {
	for _, row := range t.Troubles {
		if row.Pod != nil && !row.Pod.Deleting && slices.Contains(d.Offer.Nodes, row.Node) {
			pods = append(pods, row.Pod)
		}
	}
	return pods
}
