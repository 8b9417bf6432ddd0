package watch

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Constraints are what the scheduler demands of a pod's node, beyond room for its CPU, memory and ports.
// Preferences are left out. For a pod that never moves, only the terms that can keep other pods off its node are kept.
type Constraints struct {
	Selector     map[string]string    `json:"selector,omitzero"`
	NodeAffinity *corev1.NodeSelector `json:"nodeAffinity,omitzero"`
	// Tolerations leaves out the not-ready and unreachable tolerations that admission gives every pod.
	Tolerations  []corev1.Toleration               `json:"tolerations,omitzero"`
	Affinity     []corev1.PodAffinityTerm          `json:"affinity,omitzero"`
	AntiAffinity []corev1.PodAffinityTerm          `json:"antiAffinity,omitzero"`
	Spread       []corev1.TopologySpreadConstraint `json:"spread,omitzero"`
	// Devices are the pod's requests for other resources, such as GPUs, huge pages and ephemeral storage.
	Devices map[string]int64 `json:"devices,omitzero"`
	// ClaimsDevices is set if the pod gets devices through resource claims.
	ClaimsDevices bool `json:"claimsDevices,omitzero"`
	// Scheduler is the scheduler's name, or empty for the default scheduler.
	Scheduler string `json:"scheduler,omitzero"`
}

var unconstrained Constraints

// SchedulingConstraints returns the pod's constraints. The result is never nil.
func (p *Pod) SchedulingConstraints() *Constraints { return cmp.Or(p.Constraints, &unconstrained) }

// enableComparisonOperators turns on the toleration operators Lt and Gt.
const enableComparisonOperators = true

// Tolerates reports whether a pod may be placed on a node with that taint.
func (c *Constraints) Tolerates(taint corev1.Taint) bool {
	return schedule.TolerationsTolerateTaint(klog.Logger{}, c.Tolerations, &taint, enableComparisonOperators)
}

// Shuns is the opposite of Tolerates.
func (c *Constraints) Shuns(taint corev1.Taint) bool { return !c.Tolerates(taint) }

// IsEvictedBy reports whether a NoExecute taint evicts the pod, at once or when its toleration runs out.
func (c *Constraints) IsEvictedBy(taint corev1.Taint) bool {
	// The controller goes by the first toleration that fits.
	for _, toleration := range c.Tolerations {
		if toleration.ToleratesTaint(klog.Logger{}, &taint, enableComparisonOperators) {
			return toleration.TolerationSeconds != nil
		}
	}
	return true
}

// LocalData names the kinds of data that the pod keeps on its node, and would lose by moving. Most pods have none.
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

// DoNotDisruptAnnotation returns the annotation with which the pod asks not to be evicted now, or "" if there is none.
func (p *Pod) DoNotDisruptAnnotation(now time.Time) string {
	if p.Details == nil || p.Ended() || p.Deleting {
		return ""
	}
	if until := p.Details.UndisruptableUntil; !until.IsZero() && now.After(until) {
		return ""
	}
	return p.Details.Undisruptable
}

// Selects reports whether the pod's selector and node affinity admit a node with that name and those labels.
func (c *Constraints) Selects(n *Node) bool {
	affinity := &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: c.NodeAffinity},
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(c.Selector, affinity).Match(node) // A bad term matches nothing.
	return matches
}
