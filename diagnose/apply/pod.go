package apply

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// deletePod plans the deletion of one pod that the operator has picked.
func (p *planner) deletePod(pod *unstructured.Unstructured) {
	ref, uid := refOf(pod), string(pod.GetUID())
	s := &step{Verb: remove, Object: ref, UID: uid}
	if podReady(pod) {
		p.warn("it is ready, so it may be serving; a deletion does not wait for disruption budgets")
	} else {
		s.check = stillUnready
	}
	for other := range p.d.Pods() {
		if other.UID != uid || other.Deleting {
			continue
		}
		if verdict := workload.BudgetsOf(p.d.Snapshot).Judge(other); verdict.Holds() && other.Ready {
			p.warn("it %s", verdict.Why)
		}
	}
	p.steps = append(p.steps, s)
	p.Reversal = "no"
	node, _, _ := unstructured.NestedString(pod.Object, "spec", "nodeName")
	switch owner := metav1.GetControllerOf(pod); {
	case owner == nil:
		p.effect("its containers are stopped; it has no controller, and will not come back")
		if node == "" { // otherwise the forecast says so
			p.guard("it has no controller, and will not come back")
		}
	case owner.Kind == watch.KindNode:
		p.effect("it only mirrors a static pod: the containers keep running, and the kubelet shows it again")
	default:
		p.effect("its containers are stopped, and its emptyDir data is lost; %s %s decides whether a new pod is made",
			owner.Kind, owner.Name)
	}
	if n := p.d.Node(node); n != nil && n.Node != nil && !beating(p.d, node) {
		p.warn("%s is silent, so the pod will stay Terminating until its kubelet returns", node)
	}
	p.promises = append(p.promises, func(d *diagnose.Diagnosis) (bool, string) {
		for other := range d.Pods() {
			if other.UID == uid {
				return false, ref.String() + " is terminating"
			}
		}
		return d.Has(watch.Pods), ref.String() + " is gone"
	})
}

func stillUnready(_ context.Context, _ api, now *unstructured.Unstructured) error {
	if podReady(now) {
		return errors.New("has become ready since the preview")
	}
	return nil
}

func podReady(pod *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(pod.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(c any) bool {
		fields, _ := c.(map[string]any)
		return fields["type"] == "Ready" && fields["status"] == "True"
	})
}
