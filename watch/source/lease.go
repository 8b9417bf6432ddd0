package source

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func init() {
	register(Source{
		Name: watch.Leases, Kind: watch.KindLease, Resource: "leases", Versions: leaseVersions, Since: 14,
		Namespace:    corev1.NamespaceNodeLease,
		UniqueFields: []string{"spec.renewTime"},
		reader:       protobuf(func(l *coordinationv1.Lease) watch.Observation { return watch.Observation{Lease: lease(l)} }),
	})
}

var leaseVersions = []string{"coordination.k8s.io/v1", "coordination.k8s.io/v1beta1"}

func lease(l *coordinationv1.Lease) *watch.Lease {
	out := &watch.Lease{Node: l.Name}
	if l.Spec.RenewTime != nil {
		out.Renewed = l.Spec.RenewTime.UTC().Truncate(time.Millisecond)
	}
	if l.Spec.LeaseDurationSeconds != nil {
		out.Seconds = int(*l.Spec.LeaseDurationSeconds)
	}
	_, out.Stored = lastWriter(l.ManagedFields, `"f:renewTime"`)
	return out
}
