package source

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// init registers Nodes as a source. UniqueFields identify one in a dump that states no kind.
func init() {
	register(Source{
		Name: watch.Nodes, Kind: watch.KindNode, Resource: "nodes", Versions: []string{"v1"},
		UniqueFields: []string{"status.nodeInfo", "status.daemonEndpoints"},
		reader:       protobuf(func(n *corev1.Node) watch.Observation { return watch.Observation{Node: node(n)} }),
	})
}

// ZoneLabels name a zone, the newer first.
var ZoneLabels = []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}

// node reduces a Node to what rules and panes need. Who last wrote its labels, taints and cordon comes from its managed
// fields.
func node(n *corev1.Node) *watch.Node {
	info := n.Status.NodeInfo
	out := &watch.Node{
		Name:          n.Name,
		UID:           string(n.UID),
		Created:       n.CreationTimestamp.UTC(),
		Deleting:      n.DeletionTimestamp != nil,
		Deletion:      deletion(n),
		Labels:        n.Labels,
		Taints:        n.Spec.Taints,
		Unschedulable: n.Spec.Unschedulable,
		PodCIDR:       n.Spec.PodCIDR,
		AddressClaims: addressClaims(n),
		Conditions:    make([]watch.Condition, 0, len(n.Status.Conditions)),

		Kubelet: info.KubeletVersion,
		Runtime: info.ContainerRuntimeVersion,
		OS:      info.OSImage,
		Kernel:  info.KernelVersion,
		Identity: watch.Identity{
			ExternalID: n.Spec.DoNotUseExternalID,
			ProviderID: n.Spec.ProviderID,
			MachineID:  info.MachineID,
			SystemUUID: info.SystemUUID,
			BootID:     info.BootID,
		},
		Manager:             watch.MachineManager(n),
		EtcdRemover:         watch.EtcdRemover(n),
		MachineConfigUpdate: machineConfigUpdate(n.Annotations),

		Capacity:         resources(n.Status.Capacity),
		Allocatable:      resources(n.Status.Allocatable),
		MaxPods:          int(n.Status.Allocatable.Pods().Value()),
		Devices:          devices(n.Status.Allocatable),
		UnhealthyDevices: unhealthyDevices(&n.Status),
		AttachedVolumes:  len(n.Status.VolumesAttached),
	}
	for _, key := range []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"} {
		if n.Annotations[key] == "true" {
			out.KeptBy = key
		}
	}
	out.Writer, _ = lastWriter(n.ManagedFields, `"f:labels"`)
	out.Tainter, _ = lastWriter(n.ManagedFields, `"f:taints"`)
	by, at := lastWriter(n.ManagedFields, `"f:unschedulable"`)
	out.Cordoner = by
	out.CordonReason = cordonReason(n, at)
	// A field manager has one time for all its fields. Only for kubectl and for us is that likely to be the cordon's.
	if by == "kubevitals" || strings.HasPrefix(by, "kubectl") {
		out.Cordoned = at
	}
	for _, a := range n.Status.Addresses {
		if a.Type == corev1.NodeInternalIP && out.Identity.Address == "" {
			out.Identity.Address = a.Address
		}
	}
	for _, c := range n.Status.Conditions {
		out.Conditions = append(out.Conditions, watch.Condition{
			Type: string(c.Type), Status: string(c.Status), Reason: c.Reason,
			Message: maskMessage(c.Message), Since: c.LastTransitionTime.UTC(),
		})
		if c.Type == corev1.NodeReady {
			out.Heartbeat = c.LastHeartbeatTime.UTC()
		}
	}
	return out
}

// CordonReasonAnnotation holds the reason that the operator gave us for a cordon.
const CordonReasonAnnotation = "kubevitals.io/cordon-reason"

// tellsOfCordon matches the annotations in which teams and their tools say why a node is closed.
var tellsOfCordon = regexp.MustCompile(`(?i)(cordon|drain|maintenance|unschedulable).*(reason|note|message)$|` +
	`(^|/)(reason|maintenance)$`)

// cordonReason returns what an annotation gives as the reason for the node's cordon, which was set at that time.
func cordonReason(n *corev1.Node, cordoned time.Time) string {
	if !n.Spec.Unschedulable {
		return ""
	}
	_, noted := lastWriter(n.ManagedFields, `"f:`+CordonReasonAnnotation+`"`)
	for _, key := range slices.Sorted(maps.Keys(n.Annotations)) {
		// kubectl's uncordon leaves our reason behind, and it is not that of a later cordon.
		isLeftOver := key == CordonReasonAnnotation && noted.Before(cordoned)
		if value := n.Annotations[key]; value != "" && !isLeftOver && tellsOfCordon.MatchString(key) {
			return maskMessage(value)
		}
	}
	if n.Annotations["weave.works/kured-reboot-in-progress"] != "" {
		return "kured is rebooting it"
	}
	return ""
}

// deletion returns since when the Node is being deleted, with its finalizers and attached volumes, or else nil.
func deletion(n *corev1.Node) *watch.Deletion {
	if n.DeletionTimestamp == nil {
		return nil
	}
	d := &watch.Deletion{Since: n.DeletionTimestamp.UTC(), Finalizers: n.Finalizers}
	for _, v := range n.Status.VolumesAttached {
		d.Volumes = append(d.Volumes, string(v.Name))
	}
	return d
}

// machineConfigUpdate reads OpenShift's machine config daemon's annotations. It returns nil unless an
// update is under way.
func machineConfigUpdate(annotations map[string]string) *watch.Update {
	const prefix = "machineconfiguration.openshift.io/"
	state := annotations[prefix+"state"]
	drain := annotations[prefix+"desiredDrain"]
	if state == "" || state == "Done" {
		return nil
	}
	return &watch.Update{
		State: state, Reason: maskMessage(annotations[prefix+"reason"]), Desired: annotations[prefix+"desiredConfig"],
		Draining: strings.HasPrefix(drain, "drain-") && drain != annotations[prefix+"lastAppliedDrain"],
	}
}

// unhealthyDevices lists the devices of which fewer are allocatable than exist. It compares only
// extended resources, since a part of each other resource is reserved for the system.
func unhealthyDevices(status *corev1.NodeStatus) (devices []watch.Device) {
	for name, capacity := range status.Capacity {
		healthy, listed := status.Allocatable[name]
		if listed && strings.Contains(string(name), "/") && healthy.Cmp(capacity) < 0 {
			devices = append(devices, watch.Device{Name: string(name), Capacity: capacity.Value(), Healthy: healthy.Value()})
		}
	}
	slices.SortFunc(devices, func(a, b watch.Device) int { return strings.Compare(a.Name, b.Name) })
	return devices
}

// addressClaims lists the node's annotations whose value is an IP address, with or without a prefix length.
func addressClaims(n *corev1.Node) (all []watch.AddressClaim) {
	for key, value := range n.Annotations {
		address, _, _ := strings.Cut(value, "/")
		if _, err := netip.ParseAddr(address); err == nil {
			own := slices.ContainsFunc(n.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == address })
			all = append(all, watch.AddressClaim{Key: key, Address: address, Own: own})
		}
	}
	slices.SortFunc(all, func(a, b watch.AddressClaim) int { return strings.Compare(a.Key, b.Key) })
	return all
}

func resources(list corev1.ResourceList) watch.Resources {
	return watch.Resources{CPU: list.Cpu().MilliValue(), Memory: list.Memory().Value()}
}
