package watch

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// This file recognizes a node that is meant to go down, so that its outage can be told from a failure.

// removalTaint matches the taints with which autoscalers, clouds and operators announce a node's removal,
// such as ToBeDeletedByClusterAutoscaler or karpenter.sh/disrupted.
// lastingTaint matches permanent taints that use the same words, such as tls-termination or do-not-disrupt.
var (
	removalTaint = regexp.MustCompile(`(?i)ToBeDeleted|terminat|disrupt|interrupt|impending|drain|deleting|` +
		`scale-?down$|out-of-service`)
	lastingTaint = regexp.MustCompile(`(?i)(^|[-_./])(no|non|not|never|dont|un|tls|ssl|https|vpn)[-_]?(terminat|` +
		`disrupt|interrupt|drain|scale)|(ible|able|disabled|protect(ed|ion)|sensitive)$`)
)

// ShutdownTaint is the taint by which a cloud provider marks a node whose machine is stopped.
const ShutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

// RemovalTaintPattern is a regular expression for the whole key of any taint that may announce a node's end.
func RemovalTaintPattern() string { return ".*(" + removalTaint.String() + ").*" }

// AnnouncesRemoval reports whether the taint announces its node's end.
func AnnouncesRemoval(t corev1.Taint) bool {
	return t.Effect != corev1.TaintEffectPreferNoSchedule && removalTaint.MatchString(t.Key) &&
		!lastingTaint.MatchString(t.Key)
}

// RemovalTaint returns the taint that announces the node's end, or nil.
func (n *Node) RemovalTaint() *corev1.Taint {
	for i, t := range n.Taints {
		if AnnouncesRemoval(t) {
			return &n.Taints[i]
		}
	}
	return nil
}

// CordonedOrRemoving reports whether the node is cordoned, or marked for removal.
func (n *Node) CordonedOrRemoving() bool {
	return n.Unschedulable || n.Deleting || n.RemovalTaint() != nil
}

// scheduledStop matches Azure's scheduled events that stop a machine. A Freeze lasts only seconds.
var scheduledStop = regexp.MustCompile(`Preempt|Terminate|Reboot|Redeploy`)

// announcesDowntime describes the downtime that a condition announces, or returns "".
func (c Condition) announcesDowntime() string {
	if c.Status != "True" {
		return ""
	}
	switch corev1.NodeConditionType(c.Type) {
	case corev1.NodeGracefulNodeShutdownInProgress, corev1.NodeDrainInProgress, corev1.NodeDrained,
		corev1.NodeMaintenanceInProgress: // MaintenancePlanned may be about next month
		return "marked " + c.Type
	}
	if strings.HasSuffix(c.Type, "Scheduled") {
		if stop := scheduledStop.FindString(c.Type + c.Reason + c.Message); stop != "" {
			return "the cloud announced: " + stop
		}
	}
	return ""
}

// whyLeaving says why the node is expected to go down, or returns "".
// cordonCounts says whether a cordon alone is reason enough.
func (n *Node) whyLeaving(cordonCounts bool) string {
	if t := n.RemovalTaint(); t != nil {
		return "tainted " + t.Key
	}
	for _, c := range n.Conditions {
		if why := c.announcesDowntime(); why != "" {
			return why
		}
	}
	switch {
	case n.Deleting:
		return "being deleted"
	case strings.Contains(n.Condition("Ready").Message, "node is shutting down"):
		return "shutting down"
	case n.Unschedulable && cordonCounts:
		return "cordoned"
	}
	return ""
}
