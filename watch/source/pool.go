package source

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Pool is a MachineConfigPool that cannot update for a reason of its own. A node's reasons are on the Node.
type Pool struct {
	// Error is why the pool's config cannot be rendered, and Since is when that began.
	Error string    `json:"error,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// HeldMachines counts the machines whose update waits because the pool is paused.
	HeldMachines int `json:"held,omitzero"`
}

// poolObject has the fields that we read of a MachineConfigPool.
type poolObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused bool `json:"paused"`
	} `json:"spec"`
	Status struct {
		Machines   int         `json:"machineCount"`
		Updated    int         `json:"updatedMachineCount"`
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

// Pools are OpenShift's MachineConfigPools that are degraded or hold back an update.
var Pools = optional(Source{
	Name: "machine-config-pools", Kind: "MachineConfigPool", Resource: "machineconfigpools",
	Versions: []string{"machineconfiguration.openshift.io/v1"},
	Purpose:  "why an update of OpenShift's nodes does not begin",
}, func(o *poolObject) (p Pool, keep bool) {
	if c := findCondition(o.Status.Conditions, "RenderDegraded"); c.Status == "True" {
		p.Error = maskMessage(cmp.Or(c.Message, c.Reason, c.Type))
		p.Since = c.Since.UTC()
	}
	if o.Spec.Paused {
		p.HeldMachines = o.Status.Machines - o.Status.Updated
	}
	return p, p != Pool{}
})
