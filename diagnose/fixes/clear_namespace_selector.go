package fixes

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// ClearNamespaceSelector stops admission from adding a selector.
const ClearNamespaceSelector = "clear-namespace-selector"

func init() {
	register(Remedy{
		ID: ClearNamespaceSelector, Rank: 80,
		Rights: []Right{{"patch", "", "namespaces"}, patchDaemonSets, deletePods},
		Plan:   planDaemonSet(planClearSelector),
	})
}

// OfferClearSelector returns the zero Offer if the remedy does not apply.
func OfferClearSelector(v *facts.View, t *placement.Table, rows []placement.Row) finding.Offer {
	if t.Added.Source == placement.RuntimeClass {
		return finding.Offer{}
	}
	o := placementOffer(t, rows, ClearNamespaceSelector, "Clear the node selector of namespace "+t.Namespace,
		"restarts nothing; every new pod in the namespace may run anywhere")
	// Empty, not absent: without the annotation the cluster's default would apply.
	o.Patch, o.Targets = nest("", "metadata", "annotations", t.Added.Key),
		[]watch.Ref{{Kind: watch.KindNamespace, Name: t.Namespace}}
	o.Command = v.Server.Command("annotate", "namespace", t.Namespace, t.Added.Key+"=", "--overwrite")
	return o
}

func planClearSelector(d *Draft, t *placement.Table) {
	d.effect("restarts nothing; its pod can start on %s", d.nodes())
	others := map[watch.Ref]bool{}
	for pod := range d.Pods() {
		if pod.Namespace == t.Namespace && pod.Workload() != t.Ref() {
			others[pod.Workload()] = true
		}
	}
	if len(others) > 0 {
		d.effect("also affects %s in this namespace, whose new pods may run on any node",
			words.Count(len(others), "other workload"))
	} else {
		d.effect("no other workload has pods in this namespace now")
	}
	// The controller does not watch namespaces. With no pod to replace, it would wait out a backoff or, on OpenShift, wait
	// for ever.
	d.Delete = slices.DeleteFunc(d.stuckPods(t), func(p *watch.Pod) bool { return p.Bound })
	d.Wake = len(d.Delete) == 0 && d.Rate(t.DaemonSetRecord) == 0
	d.Reversal = "puts the annotation back as it was; pods made meanwhile stay where they are"
	if d.Server.OpenShift {
		d.Reversal = "puts the annotation back as it was; OpenShift then deletes the daemon pods on nodes that lack " +
			"the selector"
	}
}
