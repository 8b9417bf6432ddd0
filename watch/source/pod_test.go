package source

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyARealDaemonSetsPodBelongsToTheNodeInItsAffinity(t *testing.T) {
	for version, want := range map[string]string{"apps/v1": "n1", "apps.kruise.io/v1alpha1": ""} {
		p := &corev1.Pod{}
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: "DaemonSet", Controller: new(true)}}
		pin := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: "In", Values: []string{"n1"}}
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{pin}}},
			},
		}}
		if got := pod(p); got.Node != want || got.Bound {
			t.Errorf("under %s, got %+v", version, got)
		}
	}
}

func TestTheGraceIsReadOnlyFromThisClustersControllerManager(t *testing.T) {
	for namespace, want := range map[string]time.Duration{"kube-system": 90 * time.Second, "a-hosted-cluster": 0} {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kube-controller-manager-m1"}}
		p.Spec.Containers = []corev1.Container{{Args: []string{"--node-monitor-grace-period", "1m30s"}}}
		if got := graceFlag(p); got != want {
			t.Errorf("in %s, got %v", namespace, got)
		}
	}
}
