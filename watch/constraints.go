package watch

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// Constraints are what the scheduler demands of a pod's node, beyond room for its CPU, memory and ports.
// Preferences are left out. Of a pod that never moves, only what can keep others from its node is kept.
type Constraints struct {
	Selector     map[string]string    `json:"selector,omitzero"`
	NodeAffinity *corev1.NodeSelector `json:"nodeAffinity,omitzero"`
	// Tolerations leaves out the two that admission gives every pod.
	Tolerations  []corev1.Toleration               `json:"tolerations,omitzero"`
	Affinity     []corev1.PodAffinityTerm          `json:"affinity,omitzero"`
	AntiAffinity []corev1.PodAffinityTerm          `json:"antiAffinity,omitzero"`
	Spread       []corev1.TopologySpreadConstraint `json:"spread,omitzero"`
	// Devices are its requests for all else that a node counts, such as GPUs, huge pages and ephemeral storage.
	Devices map[string]int64 `json:"devices,omitzero"`
	// ClaimsDevices is set if it gets devices through resource claims.
	ClaimsDevices bool `json:"claimsDevices,omitzero"`
	// Scheduler is set unless it is the default one.
	Scheduler string `json:"scheduler,omitzero"`
}

var unconstrained Constraints

// Demands returns its constraints, which are never nil.
func (p *Pod) Demands() *Constraints { return cmp.Or(p.Constraints, &unconstrained) }

// Tolerates reports whether a pod may be placed, and stay, on a node with that taint.
func (c *Constraints) Tolerates(taint corev1.Taint) bool {
	return schedule.TolerationsTolerateTaint(klog.Logger{}, c.Tolerations, &taint, true)
}

// LocalData names what the pod keeps on its node, and so cannot take to another. It is empty for most.
func (p *Pod) LocalData() (kinds []string) {
	if p.EmptyDir {
		kinds = append(kinds, "emptyDir")
	}
	if p.Ephemeral {
		kinds = append(kinds, "ephemeral volume")
	}
	if p.HostData {
		kinds = append(kinds, "hostPath")
	}
	return kinds
}

// AsksToStay returns the annotation with which the pod asks not to be evicted at that moment, if it does.
func (p *Pod) AsksToStay(now time.Time) string {
	if p.Rare == nil || p.Ended() || p.Deleting {
		return ""
	}
	if until := p.Rare.UndisruptableUntil; !until.IsZero() && now.After(until) {
		return ""
	}
	return p.Rare.Undisruptable
}
