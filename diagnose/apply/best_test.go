package apply

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

func TestASymptomLeadsToItsCausesFix(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	h := watch.NewHistory()
	agent := &watch.DaemonSet{Namespace: "ns", Name: "agent", Created: now.Add(-time.Hour)}
	h.Apply(watch.Observation{At: now, Op: watch.Listed, DaemonSet: agent})
	ready := watch.Condition{Type: "Ready", Status: "Unknown", Since: now.Add(-time.Minute)}
	h.Apply(watch.Observation{
		At: now, Op: watch.Listed, Node: &watch.Node{Name: "n1", Conditions: []watch.Condition{ready}},
	})
	h.Apply(watch.Observation{At: now, Op: watch.Listed, Pod: &watch.Pod{
		Namespace: "ns", Name: "agent-1", UID: "1", OwnerKind: watch.KindDaemonSet, OwnerName: "agent",
		Node: "n1", Bound: true, Phase: corev1.PodRunning,
	}})
	for _, stream := range watch.Streams() {
		h.Apply(watch.Observation{At: now, Status: &watch.Status{Stream: stream, State: watch.Live}})
	}
	d := new(diagnose.Engine).Diagnose(h.Snapshot(now))
	node := watch.NodeRef("n1")
	for _, object := range []watch.Ref{node, agent.Ref()} {
		if fix := BestForObject(d, nil, object); fix.On(node) != fixes.Cordon || fix.On(agent.Ref()) != "" {
			t.Errorf("%s leads to %v", object, fix)
		}
	}
	returned := []ReturnedNode{{Offer: finding.Offer{ID: fixes.RestoreNode, Subject: node}}}
	if fix := BestForObject(d, returned, node); fix.ID != fixes.RestoreNode {
		t.Errorf("a returned node leads to %v", fix)
	}
}
