package fixes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file holds what the fixes for nodes share. A Result is what package apply waits for after the writes: it reports
// whether the fix has had its effect, with a text of the progress.

// nodeOffer starts an offer for a node, with kubectl's arguments. It is the zero Offer if the node has no Node.
func nodeOffer(v *facts.View, n *watch.NodeRecord, id, title, cost string, command ...string) finding.Offer {
	if !n.IsRegistered() {
		return finding.Offer{}
	}
	ref := watch.NodeRef(n.Name)
	return finding.Offer{
		ID: id, Title: title, Cost: cost, Command: v.Server.Command(command...), Subject: ref, UID: n.Node.UID,
		Targets: []watch.Ref{ref},
	}
}

// A Chore is a change of nodes that the operator has typed. It makes the offer for each node.
type Chore func(*facts.View, *watch.NodeRecord) finding.Offer

// Offers makes the chore's offer for each of the nodes.
func (c Chore) Offers(v *facts.View, nodes []watch.Ref) ([]finding.Offer, error) {
	var offers []finding.Offer
	for _, node := range nodes {
		o := forNode(c)(v, node)
		if o.ID == "" {
			return nil, fmt.Errorf("%s is not a node that exists", node)
		}
		offers = append(offers, o)
	}
	return offers, nil
}

// leaveAsItIs is the plan for a node that already is as a chore would leave it. The other nodes' plans go on.
func (p *Plan) leaveAsItIs() {
	p.OfferPatch = nil
	p.Commands = nil
	p.warn("%s is like that already", p.Offer.Subject.Name)
}

// forNode adapts an offer on a node to Fix.For.
func forNode(offer func(*facts.View, *watch.NodeRecord) finding.Offer) func(*facts.View, watch.Ref) finding.Offer {
	return func(v *facts.View, object watch.Ref) finding.Offer {
		if n := v.RegisteredNode(object.Name); object.Kind == watch.KindNode && n != nil {
			return offer(v, n)
		}
		return finding.Offer{}
	}
}

// planSchedulable describes a cordon or an uncordon, and waits until our view shows it.
func planSchedulable(p *Plan, cordoned bool) {
	name := p.Offer.Subject.Name
	var open int
	for n := range p.Registered() {
		if n.Readiness() == watch.Ready && !n.Node.Unschedulable && !slices.Contains(p.Subjects, n.Name) {
			open++
		}
	}
	p.effect("%s; %s Ready and open to pods", p.Offer.Cost,
		words.Count(open, "other node")+words.Plural(open, " is", " are"))
	p.Reversal = "yes" // The preview shows this after "Undo".
	p.Result = nodeResult(name, func(n *watch.NodeRecord) (bool, string) {
		if n.Node.Unschedulable {
			return cordoned, name + " is cordoned"
		}
		return !cordoned, name + " takes pods"
	})
}

// nodeResult makes a result that can be reached only while the Node exists.
func nodeResult(name string, judge func(*watch.NodeRecord) (reached bool, figures string)) Result {
	return func(v *facts.View) (bool, string) {
		if n := v.RegisteredNode(name); n != nil {
			return judge(n)
		}
		return false, name + " is gone"
	}
}

// NodePodsResult makes a result about a node's pods, which can be reached only while we see all pods.
func NodePodsResult(name string, judge func(*watch.NodeRecord) (reached bool, figures string)) Result {
	return func(v *facts.View) (bool, string) {
		if !SeesAllPodsNow(v.Snapshot) {
			return false, "we cannot see the pods on " + name
		}
		return nodeResult(name, judge)(v)
	}
}

// SeesAllPodsNow reports whether a node that looks empty really is empty now.
func SeesAllPodsNow(s *watch.Snapshot) bool {
	return workload.SeesAllPods(s) && s.Streams[watch.Pods].State == watch.Live
}

// describePodsFate says how many pods of the subject, a Node, will meet that fate.
func (p *Plan) describePodsFate(fate string) {
	name := p.Offer.Subject.Name
	n := p.Node(name)
	if n == nil || !SeesAllPodsNow(p.Snapshot) {
		p.effect("%s: its pods will be %s; we cannot see how many", name, fate)
		return
	}
	bare := facts.Filter(n.Pods, func(pod *watch.Pod) bool { return !hasController(pod) })
	p.effect("%s: %s will be %s%s", name, words.Count(len(n.Pods), "pod"), fate, BarePodsClause(len(bare)))
}

func hasController(pod *watch.Pod) bool { return pod.OwnerKind != "" }

// BarePodsClause ends a sentence about pods, of which that many have no controller.
func BarePodsClause(bare int) string {
	if bare == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s no controller and will not come back", bare, words.Plural(bare, "has", "have"))
}

// TypedNode converts a Node that was read from the server or from the undo log.
func TypedNode(obj map[string]any) *corev1.Node {
	var n corev1.Node
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &n) // A field that does not convert stays empty.
	return &n
}

// ReadyCondition returns a Node's Ready condition, or the zero condition.
func ReadyCondition(node *unstructured.Unstructured) corev1.NodeCondition {
	for _, c := range TypedNode(node.Object).Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{}
}
