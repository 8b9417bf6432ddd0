package apply

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A risk is a reason why a key is not enough. Typing the name consents to
// the kinds of risk that were shown, for the nodes that they were shown for.
type risk struct {
	kind riskKind
	node string
	text string
}

type riskKind int

const (
	// inherent risks are part of the plan itself, so none can come after the preview.
	inherent riskKind = iota
	staleView
	nodeReady
	kubeletAlive
	machineUp
	controlPlane
	noHeartbeats
	massSilence
)

func (r risk) sameAs(other risk) bool { return r.kind == other.kind && r.node == other.node }

// guard demands the name, whatever the state of the cluster.
func (p *planner) guard(reason string) {
	p.guards = append(p.guards, func(*diagnose.Diagnosis) []risk { return []risk{{kind: inherent, text: reason}} })
}

// risks lists those that hold in d.
func (p *Plan) risks(d *diagnose.Diagnosis) (all []risk) {
	if _, stale := d.InState(watch.Stale); stale {
		all = append(all, risk{kind: staleView, text: "our view of the cluster is stale"})
	}
	for _, guard := range p.guards {
		all = append(all, guard(d)...)
	}
	return all
}

// guardAgainstLife demands the name while the node may not be as dead as it looks.
func (p *planner) guardAgainstLife(node *unstructured.Unstructured) {
	name := node.GetName()
	p.guards = append(p.guards, func(d *diagnose.Diagnosis) (all []risk) {
		if readyCondition(node).Status == corev1.ConditionTrue {
			all = append(all, risk{nodeReady, name, name + " is Ready"})
		} else if beating(d, name) {
			all = append(all, risk{kubeletAlive, name, "the kubelet of " + name + " is sending heartbeats"})
		}
		if d.MachineRuns(name) {
			all = append(all, risk{machineUp, name, "the machine of " + name + " is up, and its containers may still run"})
		}
		if watch.ControlPlane(node.GetLabels()) {
			all = append(all, risk{controlPlane, name, name + " is a control-plane node"})
		}
		if !d.SeesHeartbeats() {
			all = append(all, risk{kind: noHeartbeats, text: "we cannot see the nodes' heartbeats"})
		}
		return all
	})
	p.guardAgainstPartition(name)
}

// guardAgainstPartition demands the name while the node's silence may not be its own fault.
func (p *planner) guardAgainstPartition(name string) {
	const text = "many nodes are silent together: be sure that the fault is not the network's or the control plane's"
	p.guards = append(p.guards, func(d *diagnose.Diagnosis) []risk {
		return words.Either(manySilent(d, name), []risk{{kind: massSilence, text: text}}, nil)
	})
}
