package watch

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Node is what rules and panes need of a Node.
type Node struct {
	Name          string            `json:"name"`
	UID           string            `json:"uid"`
	Created       time.Time         `json:"created,omitzero"`
	Deleting      bool              `json:"deleting,omitzero"`
	Labels        map[string]string `json:"labels,omitzero"`
	Taints        []corev1.Taint    `json:"taints,omitzero"`
	Unschedulable bool              `json:"unschedulable,omitzero"`
	// Cordoned is when the node was cordoned, if kubectl or we did it.
	Cordoned    time.Time   `json:"cordoned,omitzero"`
	Conditions  []Condition `json:"conditions,omitzero"`
	Identity    Identity    `json:"identity,omitzero"`
	Kubelet     string      `json:"kubelet,omitzero"` // its version
	Runtime     string      `json:"runtime,omitzero"` // its name and version
	Allocatable Resources   `json:"allocatable,omitzero"`
	MaxPods     int         `json:"maxPods,omitzero"`
	// Devices are the other allocatable resources, such as GPUs, huge pages and ephemeral storage.
	Devices map[string]int64 `json:"devices,omitzero"`
	// Heartbeat is Ready's lastHeartbeatTime, on the node's own clock.
	Heartbeat time.Time `json:"heartbeat,omitzero"`
	// Writer is the manager that last wrote labels.
	Writer string `json:"writer,omitzero"`
	// Manager is the controller that may destroy the machine if the Node is deleted.
	Manager string `json:"manager,omitzero"`

	// EtcdRemover is the distribution that takes the node's etcd member out of the cluster if the Node is deleted.
	EtcdRemover string `json:"etcdRemover,omitzero"`
	// OS is the name of the OS image, such as "Talos (v1.8.0)".
	OS      string `json:"os,omitzero"`
	Kernel  string `json:"kernel,omitzero"`
	PodCIDR string `json:"podCIDR,omitzero"`
	// Cordoner and Tainter are the field managers that last wrote spec.unschedulable and spec.taints.
	Cordoner string `json:"cordoner,omitzero"`
	Tainter  string `json:"tainter,omitzero"`
	// AttachedVolumes counts the volumes that are attached to the node.
	AttachedVolumes int `json:"attached,omitzero"`
	// Deletion is set once the Node is being deleted.
	Deletion *Deletion `json:"deletion,omitzero"`
	// MachineConfigUpdate is set while OpenShift's machine config daemon is not done with the node.
	MachineConfigUpdate *Update `json:"update,omitzero"`
	// UnhealthyDevices lists the devices of which some are unhealthy.
	UnhealthyDevices []Device `json:"lacking,omitzero"`
	// AddressClaims are the node's addresses according to its annotations, which network plugins write.
	AddressClaims []AddressClaim `json:"claims,omitzero"`
	// KeptBy is the annotation that tells an autoscaler to leave the node alone.
	KeptBy string `json:"keptBy,omitzero"`
	// Capacity is what the machine has. What it has beyond Allocatable is reserved for the system.
	Capacity Resources `json:"capacity,omitzero"`
	// CordonReason is why it is cordoned, if an annotation says.
	CordonReason string `json:"cordonReason,omitzero"`
	// Form says whether the Node came whole, or from a description or a table in a dump.
	Form Form `json:"-"`
}

// A Deletion is a Node's pending deletion, with what may hold it up.
type Deletion struct {
	Since      time.Time `json:"since"`
	Finalizers []string  `json:"finalizers,omitzero"`
	// Volumes are the volumes that are still attached.
	Volumes []string `json:"volumes,omitzero"`
}

// An Update is a change of a node's machine config.
type Update struct {
	State   string `json:"state"`
	Reason  string `json:"reason,omitzero"`
	Desired string `json:"desired,omitzero"`
	// Draining is set while the daemon waits for a drain.
	Draining bool `json:"draining,omitzero"`
}

// A Device is an extended resource, such as nvidia.com/gpu.
type Device struct {
	Name     string `json:"name"`
	Capacity int64  `json:"capacity"`
	Healthy  int64  `json:"healthy"`
}

// An AddressClaim is an annotation whose value is an address. Own means that the Node's status lists it too.
type AddressClaim struct {
	Key     string `json:"key"`
	Address string `json:"address"`
	Own     bool   `json:"own,omitzero"`
}

// Readiness is the status of a node's Ready condition.
type Readiness string

// A node with no Ready condition yet counts as NotReady.
const (
	Ready    Readiness = "Ready"
	NotReady Readiness = "NotReady"
	Unknown  Readiness = "Unknown"
	Absent   Readiness = "Absent" // no such Node
)

// A Condition is one of a node's conditions.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitzero"`
	Message string    `json:"message,omitzero"`
	Since   time.Time `json:"since,omitzero"`
}

// UnknownLength is the Reason of a remembered condition of which only one end is on record.
const UnknownLength = "UnknownLength"

// Condition returns the condition of that type, or the zero value.
func (n *Node) Condition(kind string) Condition {
	for _, c := range n.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return Condition{}
}

// Readiness returns the status of the Ready condition. A nil Node is Absent.
func (n *Node) Readiness() Readiness {
	if n == nil {
		return Absent
	}
	switch n.Condition("Ready").Status {
	case "True":
		return Ready
	case "Unknown":
		return Unknown
	}
	return NotReady
}

// HasTaint reports whether the node has a taint with that key.
func (n *Node) HasTaint(key string) bool {
	return slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// LacksNetwork reports whether the node is NotReady because its network plugin is not ready.
func (n *Node) LacksNetwork() bool {
	return n.Readiness() == NotReady && noNetwork.MatchString(n.Condition("Ready").Message)
}

// noNetwork matches a kubelet's words such as "NetworkReady=false" or "cni plugin not initialized".
var noNetwork = regexp.MustCompile(`(?i)cni |network ?plugin|network not ready|NetworkReady=false`)

// RuntimeFails reports whether the kubelet says that the runtime is down or hangs. No pod then starts or stops.
func (n *Node) RuntimeFails() bool {
	return n.Readiness() == NotReady && noRuntime.MatchString(n.Condition("Ready").Message)
}

var noRuntime = regexp.MustCompile(`container runtime is down|container runtime not ready|pleg was last seen active`)

// Virtual returns the label that marks a node with no machine of its own, on which no daemon pod runs.
func (n *Node) Virtual() (key, value string, is bool) {
	switch {
	case n.Labels["eks.amazonaws.com/compute-type"] == "fargate":
		return "eks.amazonaws.com/compute-type", "fargate", true
	case n.Labels["type"] == "virtual-kubelet":
		return "type", "virtual-kubelet", true
	}
	return "", "", false
}

// IsControlPlane reports whether a node's labels give it a part in the control plane.
func IsControlPlane(labels map[string]string) bool {
	for key, value := range labels {
		if key == "node.kubernetes.io/microk8s-controlplane" {
			return true
		}
		if key == "kubernetes.io/role" && isControlPlaneRole(value) {
			return true
		}
		if role, isRole := strings.CutPrefix(key, "node-role.kubernetes.io/"); isRole && isControlPlaneRole(role) {
			return true
		}
	}
	return false
}

func isControlPlaneRole(role string) bool {
	return slices.Contains([]string{"master", "control-plane", "controlplane", "etcd"}, role)
}

// Identity is what tells one machine from another.
type Identity struct {
	ExternalID string `json:"externalID,omitzero"`
	ProviderID string `json:"providerID,omitzero"`
	MachineID  string `json:"machineID,omitzero"`
	SystemUUID string `json:"systemUUID,omitzero"`
	BootID     string `json:"bootID,omitzero"`
	Address    string `json:"address,omitzero"`
}

// poolLabels name a node's pool. The labels of clouds, autoscalers and installers come before the usual home-made ones.
var poolLabels = []string{
	"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool", "kops.k8s.io/instancegroup",
	"doks.digitalocean.com/node-pool", "lke.linode.com/pool-id", "k8s.scaleway.com/pool-name",
	"worker.gardener.cloud/pool", "hypershift.openshift.io/nodePool", "cluster.x-k8s.io/deployment-name",
	"nodepool", "node-pool", "pool",
}

// Pool names the node's pool, or is empty.
func (n *Node) Pool() string {
	for _, key := range poolLabels {
		if pool := n.Labels[key]; pool != "" {
			return pool
		}
	}
	return ""
}

// NewEvictingTaints lists the NoExecute taints that the node has, and that its earlier self did not.
func (n *Node) NewEvictingTaints(earlier *Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint corev1.Taint) bool {
		isSame := func(old corev1.Taint) bool { return old.MatchTaint(&taint) && old.Value == taint.Value }
		return taint.Effect != corev1.TaintEffectNoExecute || slices.ContainsFunc(earlier.Taints, isSame)
	})
}
