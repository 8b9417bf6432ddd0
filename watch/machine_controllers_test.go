package watch

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestManager(t *testing.T) {
	for _, c := range []struct {
		node metav1.ObjectMeta
		want string
	}{
		{metav1.ObjectMeta{Finalizers: []string{"karpenter.sh/termination"}}, "Karpenter"},
		{metav1.ObjectMeta{Labels: map[string]string{"karpenter.sh/nodepool": "default"}}, "Karpenter"},
		{metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "NodeClaim"}}}, "Karpenter"},
		{metav1.ObjectMeta{Annotations: map[string]string{"cluster.x-k8s.io/machine": "md-0-x"}}, "Cluster API"},
		{
			metav1.ObjectMeta{Annotations: map[string]string{"machine.openshift.io/machine": "openshift-machine-api/w"}},
			"OpenShift's machine API",
		},
		{metav1.ObjectMeta{Annotations: map[string]string{"machineconfiguration.openshift.io/state": "Done"}}, ""},
		{metav1.ObjectMeta{Labels: map[string]string{"karpenter.sh/controller": "true"}}, ""},
	} {
		if got := MachineManager(&c.node); got != c.want {
			t.Errorf("%+v is managed by %q, want %q", c.node, got, c.want)
		}
	}
}
