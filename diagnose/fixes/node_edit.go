package fixes

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file says what other labels or taints on a node do to its DaemonSets and its pods. The sentences name no node,
// so that a plan for many nodes has each only once.

// editTitle is the title of edits of a node's labels or taints. noun is Label or Taint.
func editTitle(noun, node string, edits []string) string {
	var removed []string
	for _, edit := range edits {
		key, removes := strings.CutSuffix(edit, "-")
		if !removes {
			return fmt.Sprintf("%s %s: %s", noun, node, strings.Join(edits, " "))
		}
		removed = append(removed, key)
	}
	noun = strings.ToLower(noun) + words.Plural(len(removed), "", "s")
	return fmt.Sprintf("Remove from %s the %s %s", node, noun, strings.Join(removed, " "))
}

// editNeedsAllPods is [Fix.NeedsAllPods] for an edit of labels or taints.
func editNeedsAllPods(v *facts.View, o finding.Offer) bool {
	n := v.RegisteredNode(o.Subject.Name)
	if n == nil {
		return false
	}
	edited := *n.Node
	edited.Taints = editedTaints(n.Node.Taints, o)
	edited.Labels = editedLabels(n.Node.Labels, o)
	return !keepsAllPods(v, n, &edited)
}

// keepsAllPods reports whether we know the node's pods, and none of them would leave it once it is edited. The pods of
// other nodes then do not matter.
func keepsAllPods(v *facts.View, n *watch.NodeRecord, edited *watch.Node) bool {
	_, knowsPods := v.PodsAsOf(watch.NodeRef(n.Name))
	if !knowsPods || !v.HasData(watch.DaemonSets) || len(edited.NewEvictingTaints(n.Node)) > 0 {
		return false
	}
	return !slices.ContainsFunc(v.DaemonSets, func(d *watch.DaemonSetRecord) bool {
		pod := podOf(d, n)
		if pod == nil {
			return false
		}
		selection := placement.NewSelection(d)
		return selection.KeepsPod(n.Node, pod) && !selection.KeepsPod(edited, pod)
	})
}

// podOf returns the DaemonSet's pod on the node, or nil.
func podOf(d *watch.DaemonSetRecord, n *watch.NodeRecord) *watch.Pod {
	if i := slices.IndexFunc(n.Pods, func(p *watch.Pod) bool { return p.Workload() == d.Ref() }); i >= 0 {
		return n.Pods[i]
	}
	return nil
}

// describeNodeEdit compares the offer's node as it is with how it will be.
func (p *Plan) describeNodeEdit(edited *watch.Node) {
	n := p.Node(edited.Name)
	effectsBefore := len(p.Effects)
	p.describeDaemonSets(n, edited)
	needsNoMorePods := p.Loading(watch.Pods) && keepsAllPods(p.View, n, edited)
	if !SeesAllPodsNow(p.Snapshot) && !needsNoMorePods {
		p.guard("we cannot see all the pods that this may touch")
	}
	evicting := edited.NewEvictingTaints(n.Node)
	for _, pod := range workload.DrainablePods(n) {
		owner := workload.KindAndName(workload.OfPod(pod))
		needs := pod.SchedulingConstraints()
		switch {
		case slices.ContainsFunc(evicting, needs.IsEvictedBy):
			p.guard("it evicts pods, whatever their budgets")
			p.effect(words.Either(hasController(pod), "evicts the pods of %s", "evicts %s, which has no controller"), owner)
		case needs.Selects(n.Node) && !needs.Selects(edited):
			p.effect("%s keeps its pod there, but no new one can land", owner)
		}
	}
	if len(p.Effects) == effectsBefore && len(p.Subjects) == 1 {
		p.effect("no pod starts or stops")
	}
	if n.Node.Manager != "" || n.Node.Pool() != "" {
		p.effect("a node that replaces it will not have this change, unless its pool's template does")
	}
}

func (p *Plan) describeDaemonSets(n *watch.NodeRecord, edited *watch.Node) {
	for _, d := range p.DaemonSets {
		t := placement.NewSelection(d)
		pod := podOf(d, n)
		name := fmt.Sprint("DaemonSet ", t.Ref())
		switch {
		case !t.KeepsPod(n.Node, pod) && t.KeepsPod(edited, pod):
			p.effect("%s starts there", name)
		case pod == nil || !t.KeepsPod(n.Node, pod):
		case !t.KeepsPod(edited, pod):
			p.effect("the pod of %s is deleted there at once", name)
			if t.InstallsCNI || t.Namespace == metav1.NamespaceSystem {
				p.guard("the node may not work without %s", name)
			}
		case t.KeepsPod(n.Node, nil /* pod */) && !t.KeepsPod(edited, nil /* pod */):
			p.effect("%s keeps its pod there, but no new one can start, as in its next rollout", name)
		}
	}
}
