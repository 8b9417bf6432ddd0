package source

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Machine is a machine that has been ordered and has no Node yet, or that is being removed.
type Machine struct {
	Created time.Time `json:"created"`
	Deleted time.Time `json:"deleted,omitzero"`
	Node    string    `json:"node,omitzero"`
	// Host is the hostname without the domain, if the provider tells it.
	Host string `json:"host,omitzero"`
	// Launched is set once the provider has made the machine.
	Launched bool `json:"launched,omitzero"`
	// Failed is set if the machine's controller has given up.
	Failed bool `json:"failed,omitzero"`
	// Message is the controller's account of the earliest step that is not done.
	Message string `json:"says,omitzero"`
}

// The three projects that order machines.
var (
	NodeClaims = optional(Source{
		Name: "nodeclaims", Kind: "NodeClaim", Resource: "nodeclaims",
		Versions: []string{"karpenter.sh/v1", "karpenter.sh/v1beta1"},
		Purpose:  "why a machine of Karpenter's does not become a node",
	}, machine)
	Machines = optional(Source{
		Name: "machines", Kind: "Machine", Resource: "machines",
		Versions: []string{"cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"},
		Purpose:  "the same for Cluster API, in the cluster that manages the machines",
	}, machine)
	OpenShiftMachines = optional(Source{
		Name: "openshift-machines", Kind: "Machine", Resource: "machines",
		Versions: []string{"machine.openshift.io/v1beta1"},
		Purpose:  "the same for OpenShift's machine API",
	}, machine)
)

// machineObject has the fields that we read of all three projects' objects, which are much alike.
type machineObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ProviderID string `json:"providerID"`
	} `json:"spec"`
	Status struct {
		ProviderID string `json:"providerID"`
		NodeName   string `json:"nodeName"`
		NodeRef    struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Addresses      []corev1.NodeAddress `json:"addresses"`
		Phase          string               `json:"phase"`
		FailureMessage string               `json:"failureMessage"`
		ErrorMessage   string               `json:"errorMessage"`
		Conditions     []condition          `json:"conditions"`
		ProviderStatus struct {
			Conditions []condition `json:"conditions"`
		} `json:"providerStatus"`
	} `json:"status"`
}

// A condition is one of a custom resource's conditions.
type condition struct {
	Type    string      `json:"type"`
	Status  string      `json:"status"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	Since   metav1.Time `json:"lastTransitionTime"`
}

// The conditions that a machine meets on its way in, and on its way out, the earliest first.
var (
	arrivalSteps = []string{
		"BootstrapConfigReady", "BootstrapReady", "MachineCreation", "MachineCreated", "Launched", "InfrastructureReady",
		"InstanceExists", "Registered", "NodeHealthy",
	}
	removalSteps = []string{
		"PreDrainDeleteHookSucceeded", "Drainable", "DrainingSucceeded", "Drained", "VolumeDetachSucceeded",
		"VolumesDetached", "PreTerminateDeleteHookSucceeded", "Terminable",
	}
)

// machine reduces a machine, and keeps it only while it has no Node or is being deleted.
func machine(o *machineObject) (Machine, bool) {
	status := &o.Status
	steps := arrivalSteps
	m := Machine{
		Created: o.CreationTimestamp.UTC(), Node: cmp.Or(status.NodeName, status.NodeRef.Name),
		Launched: cmp.Or(o.Spec.ProviderID, status.ProviderID) != "", Failed: status.Phase == "Failed",
		Message: cmp.Or(status.FailureMessage, status.ErrorMessage),
	}
	for _, a := range status.Addresses {
		if a.Type == corev1.NodeHostName || a.Type == corev1.NodeInternalDNS {
			m.Host, _, _ = strings.Cut(a.Address, ".")
		}
	}
	conditions := slices.Concat(status.Conditions, status.ProviderStatus.Conditions)
	if o.DeletionTimestamp != nil {
		m.Deleted = o.DeletionTimestamp.UTC()
		steps = removalSteps
		m.Message = findCondition(conditions, "Deleting").Message // Cluster API's own summary
	}
	for _, step := range steps {
		if c := findCondition(conditions, step); c.Type != "" && c.Status != "True" {
			// A message that is already set stays, so the earliest step that is not done wins.
			m.Message = cmp.Or(m.Message, c.Message, c.Reason)
		}
	}
	m.Message = maskMessage(m.Message)
	return m, m.Node == "" || !m.Deleted.IsZero()
}

// findCondition returns the condition of that type, or the zero value.
func findCondition(conditions []condition, kind string) condition {
	if i := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == kind }); i >= 0 {
		return conditions[i]
	}
	return condition{}
}
