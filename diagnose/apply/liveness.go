package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// lastBeat changes with every heartbeat of either kind.
func (a api) lastBeat(ctx context.Context, node *unstructured.Unstructured, leases bool) (string, error) {
	lastBeat := readyCondition(node).LastHeartbeatTime.String()
	if !leases {
		return lastBeat, nil
	}
	lease, err := a.find(ctx, watch.Ref{Kind: watch.KindLease, Namespace: corev1.NamespaceNodeLease, Name: node.GetName()})
	if lease != nil {
		lastBeat += fmt.Sprint(get(lease.Object, []string{"spec", "renewTime"}))
	}
	return lastBeat, err
}

// stillAs returns a check that the node is as in the preview: as ready, and, if
// it was silent, still so.
func (p *planner) stillAs(
	ctx context.Context, node *unstructured.Unstructured,
) (func(context.Context, api, *unstructured.Unstructured) error, error) {
	leases := p.d.Has(watch.Leases)
	was, err := p.lastBeat(ctx, node, leases)
	ready, silent := readyCondition(node).Status, !beating(p.d, node.GetName())
	return func(ctx context.Context, a api, now *unstructured.Unstructured) error {
		if status := readyCondition(now).Status; status != ready && status != corev1.ConditionUnknown {
			return errors.New("has come back since the preview")
		}
		if !reflect.DeepEqual(userMetadata(node.Object), userMetadata(now.Object)) {
			return errors.New("had its labels, annotations or taints changed after the preview")
		}
		if watch.MachineManager(now) != watch.MachineManager(node) {
			return errors.New("has had its machine's manager changed since the preview")
		}
		lastBeat, err := a.lastBeat(ctx, now, leases)
		if err == nil && silent && lastBeat != was {
			return errors.New("has sent a heartbeat since the preview")
		}
		return err
	}, err
}

// beating reports whether the node's kubelet is alive, as far as we can tell.
func beating(d *diagnose.Diagnosis, name string) bool {
	n := d.Node(name)
	if n == nil || n.Node == nil || d.Late(n) {
		return false
	}
	return n.Readiness() != watch.Unknown || !n.Guessed && n.LastBeat.After(n.Since())
}

// manySilent reports whether three nodes stopped lately, or at about the same
// time as this one however long ago, or most of the cluster is silent.
func manySilent(d *diagnose.Diagnosis, name string) bool {
	var stopped time.Time
	if n := d.Node(name); n != nil {
		stopped = n.Since()
	}
	var all, silent, together int
	for n := range d.Registered() {
		all++
		unknown := n.Readiness() == watch.Unknown
		if !unknown && !d.Late(n) {
			continue
		}
		silent++
		if !unknown || d.Now.Sub(n.Since()) < facts.Window || n.Since().Sub(stopped).Abs() < facts.Window {
			together++
		}
	}
	return together >= 3 || silent >= 2 && silent*2 > all
}
