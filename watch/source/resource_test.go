package source

import "testing"

func TestResourceOf(t *testing.T) {
	for kind, want := range map[string]string{
		"Node":                "/v1/nodes",
		"DaemonSet":           "apps/v1/daemonsets",
		"Lease":               "coordination.k8s.io/v1/leases",
		"Event":               "/v1/events",
		"PodDisruptionBudget": "policy/v1/poddisruptionbudgets",
		"NodeClaim":           "karpenter.sh/v1/nodeclaims",
		"ConfigMap":           "/v1/configmaps",
		"StatefulSet":         "apps/v1/statefulsets",
		"PriorityClass":       "scheduling.k8s.io/v1/priorityclasses",
		"NetworkPolicy":       "networking.k8s.io/v1/networkpolicies",
	} {
		r := ResourceOf(kind)
		if got := r.Group + "/" + r.Version + "/" + r.Resource; got != want {
			t.Errorf("%s is at %s; want %s", kind, got, want)
		}
	}
}
