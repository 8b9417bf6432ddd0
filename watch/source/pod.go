package source

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// init registers Pods as a source. Confinable lets a user with few rights watch one namespace. UniqueFields identify
// one in a dump that states no kind.
func init() {
	register(Source{
		Name: watch.Pods, Kind: watch.KindPod, Resource: "pods", Versions: []string{"v1"}, Confinable: true,
		UniqueFields: []string{"spec.containers"},
		reader:       protobuf(func(p *corev1.Pod) watch.Observation { return watch.Observation{Pod: pod(p)} }),
	})
}

// pod reduces a Pod to what rules and panes need. What few pods have goes into Details, which stays nil for the rest to
// save memory. The other functions of this file each read one part.
func pod(p *corev1.Pod) *watch.Pod {
	policy := p.Spec.RestartPolicy
	out := &watch.Pod{
		Namespace:         p.Namespace,
		Name:              p.Name,
		UID:               string(p.UID),
		Created:           p.CreationTimestamp.UTC(),
		Labels:            podLabels(p.Labels),
		Node:              p.Spec.NodeName,
		Bound:             p.Spec.NodeName != "",
		Phase:             p.Status.Phase,
		Deleting:          p.DeletionTimestamp != nil,
		HasReadinessGates: len(p.Spec.ReadinessGates) > 0,
		Requests:          requests(p),
		Limits:            limits(p),
		HostNetwork:       p.Spec.HostNetwork,
		Batch:             policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure,
		ContainersReady:   allReady(p.Status.ContainerStatuses),
		MemoryLimited:     hasPodMemoryLimit(&p.Spec) || !slices.ContainsFunc(p.Spec.Containers, lacksMemoryLimit),
		FullyKnown:        true,
	}
	if out.UID == "" { // a dump edited by hand
		out.UID = p.Namespace + "/" + p.Name
	}
	if p.Spec.Priority != nil {
		out.Priority = *p.Spec.Priority
	}
	detail := podDetail(p)
	out.OwnerKind, out.OwnerName = controllerOf(p)
	if out.OwnerKind == watch.KindDaemonSet {
		noteDaemonPod(out, &detail, p)
	}
	if out.Drainable() {
		noteDrainablePod(out, &detail, p)
	}
	out.Constraints = constraints(p, out.Drainable())
	notePodConditions(out, &detail, p.Status.Conditions)
	if out.Deleting || hasContent(&detail) {
		out.Details = new(detail) // a copy, so that detail itself is not allocated for every pod
	}
	return out
}

// podDetail reads the details that any kind of pod may have.
func podDetail(p *corev1.Pod) watch.PodDetail {
	detail := watch.PodDetail{
		Reason:     p.Status.Reason,
		Message:    maskMessage(p.Status.Message),
		HostPorts:  hostPorts(&p.Spec),
		Containers: containers(p),
		Grace:      graceFlag(p),
	}
	if p.DeletionTimestamp != nil {
		detail.DeleteBy = p.DeletionTimestamp.UTC()
		detail.Finalizers = p.Finalizers
	}
	detail.Undisruptable, detail.UndisruptableUntil = undisruptable(p)
	return detail
}

// hasContent reports whether the details of a pod that is not being deleted are worth keeping.
func hasContent(d *watch.PodDetail) bool {
	hasText := d.Reason != "" || d.Message != "" || d.Undisruptable != ""
	hasSetting := d.Grace > 0 || d.UnreachableTolerationSeconds != nil || d.MountsNetworkStorage
	listed := len(d.Selector) + len(d.HostPorts) + len(d.Containers) + len(d.Claims)
	return hasText || hasSetting || listed > 0 || !d.BoundAt.IsZero()
}

// controllerOf returns the kind and the name of a pod's controller, or empty strings.
func controllerOf(p *corev1.Pod) (kind, name string) {
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil {
		return "", ""
	}
	// Other projects have a kind called DaemonSet too, with other rules. Such a kind gets its group after its name.
	group, _, _ := strings.Cut(owner.APIVersion, "/")
	if owner.Kind == watch.KindDaemonSet && group != "apps" && group != "extensions" {
		return owner.Kind + "." + group, owner.Name
	}
	return owner.Kind, owner.Name
}

// noteDaemonPod reads which template a DaemonSet's pod was made from, and which node it is meant for.
func noteDaemonPod(out *watch.Pod, detail *watch.PodDetail, p *corev1.Pod) {
	detail.Selector = p.Spec.NodeSelector
	out.TemplateHash = p.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	out.Generation, _ = strconv.ParseInt(p.Labels["pod-template-generation"], 10, 64)
	out.Node = cmp.Or(out.Node, pinnedTo(p.Spec.Affinity))
}

// noteDrainablePod reads what matters when a pod has to leave its node.
func noteDrainablePod(out *watch.Pod, detail *watch.PodDetail, p *corev1.Pod) {
	detail.Claims = claimNames(p)
	detail.UnreachableTolerationSeconds = unusualToleration(p.Spec.Tolerations)
	detail.MountsNetworkStorage = mountsNetworkStorage(p.Spec.Volumes)
	noteLocalData(out, &p.Spec)
	seconds := p.Spec.TerminationGracePeriodSeconds
	if seconds != nil && *seconds > corev1.DefaultTerminationGracePeriodSeconds {
		out.GracePeriodSeconds = int32(min(*seconds, math.MaxInt32))
	}
}

// notePodConditions reads the pod's readiness, and the scheduler's reason if it cannot be placed.
func notePodConditions(out *watch.Pod, detail *watch.PodDetail, conditions []corev1.PodCondition) {
	for _, c := range conditions {
		holds := c.Status == corev1.ConditionTrue
		switch {
		case c.Type == corev1.PodReady:
			out.Ready = holds
			out.ReadyChanged = c.LastTransitionTime.UTC()
		case c.Type == corev1.ContainersReady: // unlike the containers' statuses, this condition covers sidecars
			out.ContainersReady = holds
		case c.Type == corev1.PodReadyToStartContainers:
			detail.NoSandbox = !holds && out.Phase == corev1.PodPending
		case c.Type == corev1.PodScheduled && holds && len(conditions) == 1: // The kubelet has yet to add its own.
			detail.BoundAt = c.LastTransitionTime.UTC()
		case c.Type == corev1.PodScheduled && !holds && detail.Reason == "":
			detail.Reason = c.Reason
			detail.Message = maskMessage(c.Message)
		}
	}
}

// allReady reports whether there are containers, and all are ready.
func allReady(statuses []corev1.ContainerStatus) bool {
	return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return !s.Ready })
}

func lacksMemoryLimit(c corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() }

// claimNames names the PersistentVolumeClaims that outlast the pod.
func claimNames(p *corev1.Pod) (names []string) {
	for i := range p.Spec.Volumes {
		if claim := p.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// mountsNetworkStorage reports whether any volume is network storage that is mounted without a claim.
func mountsNetworkStorage(volumes []corev1.Volume) bool {
	for i := range volumes {
		v := &volumes[i]
		switch {
		case v.GCEPersistentDisk != nil, v.AWSElasticBlockStore != nil, v.AzureDisk != nil, v.AzureFile != nil,
			v.Cinder != nil, v.VsphereVolume != nil, v.NFS != nil, v.ISCSI != nil, v.FC != nil,
			v.Glusterfs != nil, v.RBD != nil, v.CephFS != nil, v.FlexVolume != nil:
			return true
		}
	}
	return false
}

// UsualToleration is the seconds for which admission lets a pod stay on an unreachable node.
const UsualToleration = 300

// unusualToleration returns for how many seconds a pod tolerates an unreachable node: -1 for ever, and nil for the
// usual time. It goes by the first toleration that matches, as the taint controller does.
func unusualToleration(all []corev1.Toleration) *int64 {
	for _, t := range all {
		keyMatches := t.Key == "" || t.Key == corev1.TaintNodeUnreachable
		effectMatches := t.Effect == "" || t.Effect == corev1.TaintEffectNoExecute
		switch {
		case !keyMatches || !effectMatches:
		case t.TolerationSeconds == nil:
			return new(int64(-1))
		case *t.TolerationSeconds == UsualToleration:
			return nil
		default:
			return new(max(0, *t.TolerationSeconds))
		}
	}
	return nil
}

// requests returns the CPU and memory that the scheduler counts for a pod.
func requests(p *corev1.Pod) watch.Resources {
	if resource.IsPodResizeInfeasible(p) { // the pod keeps the resources that it had
		return resources(resource.PodRequests(p, resource.PodResourcesOptions{UseStatusResources: true}))
	}
	if !hasPlainResources(p) {
		return resources(resource.PodRequests(p, resource.PodResourcesOptions{}))
	}
	return sumOverContainers(p, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Requests })
}

// limits returns the pod's limits of CPU and memory, as kubectl describe node adds them up.
func limits(p *corev1.Pod) watch.Resources {
	if !hasPlainResources(p) {
		return resources(resource.PodLimits(p, resource.PodResourcesOptions{}))
	}
	return sumOverContainers(p, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Limits })
}

// hasPlainResources is true of the great majority of pods, whose amounts are a sum that needs none of the helper's
// maps.
func hasPlainResources(p *corev1.Pod) bool {
	return len(p.Spec.InitContainers) == 0 && p.Spec.Overhead == nil && p.Spec.Resources == nil
}

func sumOverContainers(p *corev1.Pod, amounts func(*corev1.ResourceRequirements) corev1.ResourceList) watch.Resources {
	var sum watch.Resources
	for i := range p.Spec.Containers {
		sum = sum.Plus(resources(amounts(&p.Spec.Containers[i].Resources)))
	}
	return sum
}

// pinnedTo finds the node that the DaemonSet controller wrote into a pod's affinity.
func pinnedTo(a *corev1.Affinity) string {
	if required := requiredAffinity(a); required != nil {
		for _, term := range required.NodeSelectorTerms {
			for _, f := range term.MatchFields {
				if f.Key == metav1.ObjectNameField && f.Operator == corev1.NodeSelectorOpIn && len(f.Values) == 1 {
					return f.Values[0]
				}
			}
		}
	}
	return ""
}

func requiredAffinity(a *corev1.Affinity) *corev1.NodeSelector {
	if a == nil || a.NodeAffinity == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// hostPorts lists a pod's ports on its node, including those of sidecars, which are init containers that keep running.
func hostPorts(spec *corev1.PodSpec) (ports []watch.Port) {
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if spec.HostNetwork && p.HostPort == 0 {
				p.HostPort = p.ContainerPort
			}
			if p.HostIP == "0.0.0.0" {
				p.HostIP = ""
			}
			if p.HostPort != 0 {
				ports = append(ports, watch.Port{
					Number: p.HostPort, Protocol: string(cmp.Or(p.Protocol, corev1.ProtocolTCP)), IP: p.HostIP,
				})
			}
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&spec.InitContainers[i])
		}
	}
	return ports
}

// containers describes the pod's containers that wait or have exited, except for init containers that have succeeded.
func containers(p *corev1.Pod) []watch.Container {
	var out []watch.Container
	add := func(s *corev1.ContainerStatus) {
		exit := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
		if exit == nil && s.State.Waiting == nil {
			return
		}
		c := watch.Container{Name: s.Name, Image: s.Image, Restarts: s.RestartCount}
		if w := s.State.Waiting; w != nil {
			c.Waiting = w.Reason
			c.Message = maskMessage(w.Message)
		}
		if exit != nil {
			c.Exit = cmp.Or(exit.Reason, "Exited")
			c.ExitCode = exit.ExitCode
			c.ExitedAt = exit.FinishedAt.UTC()
			c.ShortRun = !exit.StartedAt.IsZero() && exit.FinishedAt.Sub(exit.StartedAt.Time) < time.Minute
			c.NoMemoryLimit = exit.Reason == "OOMKilled" && hasNoMemoryLimit(&p.Spec, s.Name)
			c.ExitMessage = exitMessage(p, exit)
		}
		out = append(out, c)
	}
	for i := range p.Status.InitContainerStatuses {
		s := &p.Status.InitContainerStatuses[i]
		if succeeded := s.State.Terminated != nil && s.State.Terminated.ExitCode == 0; !succeeded {
			add(s)
		}
	}
	for i := range p.Status.ContainerStatuses {
		add(&p.Status.ContainerStatuses[i])
	}
	return out
}

// exitMessage returns the line of a termination message that tells why the container exited, or "".
func exitMessage(p *corev1.Pod, exit *corev1.ContainerStateTerminated) string {
	if exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun" { // the runtime wrote the message
		return words.Quote(exit.Message)
	}
	if exit.Message == "" || !isDaemonOrStatic(p) {
		return ""
	}
	// A message of several lines is usually the end of the container's log, whose last line need not be the reason.
	line, sure := words.ExitReasonLine(exit.Message)
	if !sure && strings.Contains(strings.TrimSpace(exit.Message), "\n") {
		return ""
	}
	return line
}

// isDaemonOrStatic reports whether a pod is a daemon pod or a static pod. We keep no output of any other pod.
func isDaemonOrStatic(p *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner != nil && (owner.Kind == watch.KindDaemonSet || owner.Kind == watch.KindNode)
}

// hasNoMemoryLimit reports whether the named container is in the spec, with no memory limit over it.
func hasNoMemoryLimit(spec *corev1.PodSpec, container string) bool {
	return !hasPodMemoryLimit(spec) &&
		slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
			return c.Name == container && lacksMemoryLimit(c)
		})
}

// hasPodMemoryLimit reports whether the pod itself has a memory limit, over all its containers.
func hasPodMemoryLimit(spec *corev1.PodSpec) bool {
	return spec.Resources != nil && !spec.Resources.Limits.Memory().IsZero()
}

// graceArgument matches the flag when it stands alone, apart from its value, or inside a shell script.
var graceArgument = regexp.MustCompile(`--node-monitor-grace-period[= ]["']?([0-9hms.]+)`)

// graceFlag returns the node grace period that a pod of this cluster's controller manager is started with, or 0.
func graceFlag(p *corev1.Pod) time.Duration {
	// In another namespace, the pod may be the controller manager of a cluster that is hosted in this one.
	ofThisCluster := p.Namespace == metav1.NamespaceSystem || p.Namespace == "openshift-kube-controller-manager"
	if !ofThisCluster || !strings.Contains(p.Name, "controller") {
		return 0
	}
	for _, c := range p.Spec.Containers {
		if m := graceArgument.FindStringSubmatch(strings.Join(slices.Concat(c.Command, c.Args), " ")); m != nil {
			d, _ := time.ParseDuration(m[1])
			return d
		}
	}
	return 0
}

// podLabels writes labels as a=b,c=d. A workload's pods share one copy.
func podLabels(labels map[string]string) watch.Verbatim {
	pairs := make([]string, 0, len(labels))
	for key, value := range labels {
		pairs = append(pairs, words.MaskName(key)+"="+words.MaskName(value))
	}
	slices.Sort(pairs)
	return unique.Make(watch.Verbatim(strings.Join(pairs, ","))).Value()
}
