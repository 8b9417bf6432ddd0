package source

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheLeadersRenewalsWithinHalfAMinuteAreOne(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	for _, later := range []time.Duration{time.Second, 29 * time.Second} {
		got := kept(ControllerManager, &coordinationv1.Lease{
			Spec: coordinationv1.LeaseSpec{HolderIdentity: new("master-1"), RenewTime: &metav1.MicroTime{Time: at.Add(later)}},
		})
		if len(got) != 1 || got[0].Value != (Leader{"master-1", at}) {
			t.Errorf("got %v", got)
		}
	}
	if got := kept(ControllerManager, &coordinationv1.Lease{}); got != nil {
		t.Errorf("a Lease that nobody has held gives %v", got)
	}
}
