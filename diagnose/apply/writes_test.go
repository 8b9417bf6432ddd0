package apply

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// No fix deletes a Lease, so this plans the write by hand, as a new fix would.
func TestADeleteOfAnyKindIsBoundToItsUIDAndCanBeUndone(t *testing.T) {
	p := newPool(t, "any-kind")
	if p.Minor < 14 {
		t.Skip("it has no Leases")
	}
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 0)
	if p.plane != nil {
		p.Kubectl("-n", b.pool, "create", "role", "leases", "--verb=get,create,delete", "--resource=leases,configmaps")
		p.Kubectl("-n", b.pool, "create", "rolebinding", "leases", "--role=leases", "--user="+lab.Alice)
		p.plane.AwaitRight(lab.Alice, "delete", "configmaps", b.pool) // AwaitRight asks only about the core group.
	}
	leases := p.Client.CoordinationV1().Leases(b.pool)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "left", Labels: map[string]string{"kept": "yes"}}}
	lease, err := leases.Create(t.Context(), lease, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	planDelete := func(uid string) (*Plan, error) {
		planner, err := b.planner()
		if err != nil {
			return nil, err
		}
		ref := watch.Ref{Kind: watch.KindLease, Namespace: b.pool, Name: lease.Name}
		writes := []fixes.Write{fixes.Delete{Object: ref, UID: uid}}
		wanted := &fixes.Plan{Subject: &unstructured.Unstructured{}, Writes: writes}
		if err := planner.addWanted(t.Context(), wanted); err != nil {
			return nil, err
		}
		return planner.finish(t.Context())
	}
	_, err = planDelete("")
	b.says(err, "gives no UID")
	_, err = planDelete("another")
	b.says(err, "was replaced")

	plan, err := planDelete(string(lease.UID))
	if err != nil {
		t.Fatal(err)
	}
	b.apply(plan, "Verified")
	if _, err := leases.Get(t.Context(), lease.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("reading the deleted Lease gives %v", err)
	}
	b.says(b.undo().Effects, "Lease any-kind/left is recreated")
	again, err := leases.Get(t.Context(), lease.Name, metav1.GetOptions{})
	if err != nil || again.UID == lease.UID || again.Labels["kept"] != "yes" {
		t.Errorf("undo made %v, %v", again, err)
	}
}
