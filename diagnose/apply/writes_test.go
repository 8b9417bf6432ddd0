package apply

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// No fix deletes a budget, so this plans the write by hand, as a new fix would.
func TestADeleteOfAnyKindIsBoundToItsUIDAndCanBeUndone(t *testing.T) {
	p := newPool(t, "any-kind")
	if p.Minor < 21 {
		t.Skip("it has no policy/v1")
	}
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 0)
	if p.plane != nil {
		p.Kubectl("-n", b.pool, "create", "role", "budgets", "--verb=get,create,delete",
			"--resource=poddisruptionbudgets,configmaps")
		p.Kubectl("-n", b.pool, "create", "rolebinding", "budgets", "--role=budgets", "--user="+lab.Alice)
		p.plane.AwaitRight(lab.Alice, "delete", "configmaps", b.pool) // AwaitRight asks only about the core group.
	}
	budgets := p.Client.PolicyV1().PodDisruptionBudgets(b.pool)
	budget := &policyv1.PodDisruptionBudget{}
	budget.Name = "left"
	budget.Labels = map[string]string{"kept": "yes"}
	budget, err := budgets.Create(t.Context(), budget, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	planDelete := func(uid string) (*Plan, error) {
		planner, err := b.planner()
		if err != nil {
			return nil, err
		}
		ref := watch.Ref{Kind: "PodDisruptionBudget", Namespace: b.pool, Name: budget.Name}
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

	plan, err := planDelete(string(budget.UID))
	if err != nil {
		t.Fatal(err)
	}
	b.apply(plan, "Verified")
	if _, err := budgets.Get(t.Context(), budget.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("reading the deleted budget gives %v", err)
	}
	b.says(b.undo().Effects, "PodDisruptionBudget any-kind/left is recreated")
	again, err := budgets.Get(t.Context(), budget.Name, metav1.GetOptions{})
	if err != nil || again.UID == budget.UID || again.Labels["kept"] != "yes" {
		t.Errorf("undo made %v, %v", again, err)
	}
}
