package source

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestABudgetKeepsWhatAnEvictionAsksAbout(t *testing.T) {
	got := kept(Budgets, &policyv1.PodDisruptionBudget{
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{}, UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
		Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3, CurrentHealthy: 2, DesiredHealthy: 2},
	})
	if len(got) != 1 || got[0].Value.Expected != 3 || got[0].Value.Needed != 2 || !got[0].Value.EvictsUnready {
		t.Errorf("got %v", got)
	}
	if got := kept(Budgets, &policyv1.PodDisruptionBudget{}); got != nil {
		t.Errorf("one that selects nothing gives %v", got)
	}
}
