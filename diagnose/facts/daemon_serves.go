package facts

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// NodeNeedsDaemon reports whether the node has a trouble that the lack of this DaemonSet's pod would explain.
func NodeNeedsDaemon(v *View, t *placement.Table, n *watch.NodeRecord) bool {
	g := PodsFailingOn(v, n.Name)
	fail := func(steps ...PodStep) bool { return g != nil && slices.Contains(steps, g.Step) }
	// A host-network pod that fails among the others does not fail for want of the pod network.
	switch victim := g.Has(t.Ref()) && (g.Step < StepRun || !t.HostNetwork || g.Stopped()); {
	case victim:
		return false
	case t.InstallsCNI && (n.Node.LacksNetwork() || fail(StepNetwork, StepStop, StepRun, StepProbe)):
		return true
	case t.KubeletPlugin && (len(n.Node.Lacking) > 0 || fail(StepMount, StepAdmit)):
		return true
	}
	return slices.ContainsFunc(n.Node.Taints, func(taint corev1.Taint) bool { return RemovesTaint(t, taint) })
}

// startupTaint matches the taints that a node is given until something has made it ready for pods.
var startupTaint = regexp.MustCompile(`(?i)not-?(yet-)?(ready|initiali[sz]ed)|uninitiali[sz]ed|unregistered|start-?up|` +
	`^readiness\.k8s\.io/|initiali[sz]ing|unready`)

// IsStartupTaint reports whether the taint is one of those. The node controller's own are not.
func IsStartupTaint(t corev1.Taint) bool {
	return t.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(t.Key, "node.kubernetes.io/") &&
		startupTaint.MatchString(t.Key)
}

// RemovesTaint reports whether a start-up taint is named after the DaemonSet, which is then the one to remove it.
func RemovesTaint(t *placement.Table, taint corev1.Taint) bool {
	if !IsStartupTaint(taint) {
		return false
	}
	parts := strings.FieldsFunc(taint.Key, func(r rune) bool { return strings.ContainsRune("./-", r) })
	name, _, _ := strings.Cut(t.Name, "-")
	common := slices.Contains([]string{"node", "agent", "kube", "k8s", "aws", "csi"}, name)
	return !common && slices.Contains(parts, name) ||
		slices.Contains(parts, "cloudprovider") && strings.Contains(t.Name, "cloud")
}
