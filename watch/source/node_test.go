package source

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestACordonIsDatedOnlyByAWriterThatDoesNothingElse(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	for by, want := range map[string]time.Time{"kubectl-cordon": at, "kubevitals": at, "an-operator": {}} {
		n := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
		n.ManagedFields = []metav1.ManagedFieldsEntry{managed(by, at, `{"f:spec":{"f:unschedulable":{}}}`)}
		if got := node(n); !got.Unschedulable || !got.Cordoned.Equal(want) {
			t.Errorf("a cordon by %s is dated %v", by, got.Cordoned)
		}
	}
}
