package watch

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// This file reads from a Node what kind of machine it is.

// InstanceType is the cloud's name for the size of the machine, or empty.
func (n *Node) InstanceType() string {
	return cmp.Or(n.Labels[corev1.LabelInstanceTypeStable], n.Labels[corev1.LabelInstanceType])
}

// InstanceID is the last part of the provider's ID, which most clouds call the machine by.
func (n *Node) InstanceID() string {
	id := n.Identity.ProviderID
	if strings.HasPrefix(id, "azure:") { // There it is a mere number within a scale set.
		_, id, _ = strings.Cut(id, "/Microsoft.Compute/")
		return id
	}
	return id[strings.LastIndexByte(id, '/')+1:]
}

// spotLabels are those with which clouds and autoscalers mark a machine that may be taken away, with their values.
var spotLabels = map[string]string{
	"karpenter.sh/capacity-type":                  "spot",
	"eks.amazonaws.com/capacityType":              "spot",
	"node.kubernetes.io/lifecycle":                "spot",
	"kubernetes.azure.com/scalesetpriority":       "spot",
	"cloud.google.com/gke-spot":                   "true",
	"cloud.google.com/gke-preemptible":            "true",
	"machine.openshift.io/interruptible-instance": "",
	"node-role.kubernetes.io/spot-worker":         "true",
}

// IsSpot reports whether a label says that the cloud may take the machine away.
func (n *Node) IsSpot() bool {
	for key, spot := range spotLabels {
		if value, has := n.Labels[key]; has && strings.EqualFold(value, spot) {
			return true
		}
	}
	return false
}

// CountGPUs adds up the GPUs among some devices, of any maker. A slice of a GPU counts as one.
func CountGPUs(devices map[string]int64) (count int64) {
	for name, amount := range devices {
		if strings.HasSuffix(name, "/gpu") || strings.HasSuffix(name, "/gpu.shared") ||
			strings.HasPrefix(name, "nvidia.com/mig-") || name == "gpu.intel.com/i915" || name == "gpu.intel.com/xe" {
			count += amount
		}
	}
	return count
}
