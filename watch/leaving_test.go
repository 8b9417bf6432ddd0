package watch

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyARemovalTaintMeansThatANodeIsLeaving(t *testing.T) {
	for key, want := range map[string]bool{
		"ToBeDeletedByClusterAutoscaler": true, "karpenter.sh/disrupted": true, "karpenter.sh/disruption": true,
		"example.com/draining":                  true,
		"aws-node-termination-handler/spot-itn": true, "cloud.google.com/impending-node-termination": true,
		"node.kubernetes.io/out-of-service": true,
		"example.com/tls-termination":       false, "no-disruption": false, "example.com/do-not-disrupt": false,
		"interruptible":         false,
		"termination-protected": false, "no-scale-down": false, "kubernetes.azure.com/scalesetpriority": false,
	} {
		n := Node{Taints: []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}}
		if got := n.whyLeaving(true) != ""; got != want {
			t.Errorf("%s: leaving is %v", key, got)
		}
	}
}
