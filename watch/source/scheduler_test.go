package source

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheSchedulerReadsOnlyItsOwnLease(t *testing.T) {
	for name, want := range map[string]bool{"kube-scheduler": true, "kube-controller-manager": false} {
		if got := Scheduler.Covers(&metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}); got != want {
			t.Errorf("it covers %s: %v", name, got)
		}
	}
}
