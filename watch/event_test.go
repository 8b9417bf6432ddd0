package watch

import "testing"

func TestAWarningFindsItsPodInEitherOrder(t *testing.T) {
	pod := &Pod{Namespace: "ns", Name: "agent-1", UID: "u", Node: "n1", OwnerKind: KindDaemonSet, OwnerName: "agent"}
	warning := &Event{UID: "e", Object: pod.Ref(), About: pod.UID, Reason: "FailedCreatePodSandBox"}
	for _, order := range [][]Observation{{{Pod: pod}, {Event: warning}}, {{Event: warning}, {Pod: pod}}} {
		h := live(34)
		for i, o := range order {
			o.At = at(100 * i)
			h.Apply(o)
			h.Snapshot(o.At)
		}
		if got := h.Snapshot(at(200)).Warnings[pod.UID]; got != warning {
			t.Errorf("with the pod first %v: got %v", order[0].Pod != nil, got)
		}
	}
}
