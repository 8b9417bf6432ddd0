package source

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestALeaseHasTheNodesTimeAndTheServers(t *testing.T) {
	server := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	skewed := server.Add(time.Hour)
	got := lease(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "n1", ManagedFields: []metav1.ManagedFieldsEntry{
			managed("kubelet", server, `{"f:spec":{"f:renewTime":{}}}`),
		}},
		Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: skewed}, LeaseDurationSeconds: new(int32(40))},
	})
	if got.Node != "n1" || got.Seconds != 40 || !got.Renewed.Equal(skewed) || !got.Stored.Equal(server) {
		t.Errorf("got %+v", got)
	}
}

func managed(by string, at time.Time, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: by, Time: &metav1.Time{Time: at}, FieldsV1: metav1.NewFieldsV1(fields)}
}
