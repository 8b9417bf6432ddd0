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

func init() {
	register(Source{
		Name: watch.Pods, Kind: watch.KindPod, Resource: "pods", Versions: []string{"v1"}, Confinable: true,
		Telltales: []string{"spec.containers"},
		reader:    protobuf(func(p *corev1.Pod) watch.Observation { return watch.Observation{Pod: pod(p)} }),
	})
}

func pod(p *corev1.Pod) *watch.Pod {
	out := &watch.Pod{
		Namespace: p.Namespace, Name: p.Name, UID: string(p.UID), Created: p.CreationTimestamp.UTC(),
		Node: p.Spec.NodeName, Bound: p.Spec.NodeName != "", Phase: p.Status.Phase,
		Deleting: p.DeletionTimestamp != nil, Gated: len(p.Spec.ReadinessGates) > 0,
		Requests: requests(p), HostNetwork: p.Spec.HostNetwork,
		Batch: p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		ContainersReady: len(p.Status.ContainerStatuses) > 0 &&
			!slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
				return !s.Ready
			}),
		MemoryLimited: limitedAsAWhole(&p.Spec) || !slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool {
			return c.Resources.Limits.Memory().IsZero()
		}),
	}
	if out.UID == "" { // a dump edited by hand
		out.UID = p.Namespace + "/" + p.Name
	}
	if p.Spec.Priority != nil {
		out.Priority = *p.Spec.Priority
	}
	detail := watch.PodDetail{
		Reason: p.Status.Reason, Message: message(p.Status.Message),
		HostPorts: hostPorts(&p.Spec), Containers: containers(p), Grace: graceFlag(p),
	}
	if out.Deleting {
		detail.DeleteBy, detail.Finalizers = p.DeletionTimestamp.UTC(), p.Finalizers
	}
	detail.Undisruptable, detail.UndisruptableUntil = undisruptable(p)
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		out.OwnerKind, out.OwnerName = owner.Kind, owner.Name
		// Other projects have a kind of this name, with other rules.
		if group, _, _ := strings.Cut(owner.APIVersion, "/"); owner.Kind == watch.KindDaemonSet && group != "apps" &&
			group != "extensions" {
			out.OwnerKind += "." + group
		}
	}
	if out.OwnerKind == watch.KindDaemonSet {
		detail.Selector, out.Template = p.Spec.NodeSelector, p.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
		out.Generation, _ = strconv.ParseInt(p.Labels["pod-template-generation"], 10, 64)
		out.Node = cmp.Or(out.Node, pinnedTo(p.Spec.Affinity))
	}
	if out.Drainable() {
		detail.Claims = claimNames(p)
		detail.Tolerates = unusualToleration(p.Spec.Tolerations)
		detail.Disk = mountsDisk(p.Spec.Volumes)
		noteLocalData(out, &p.Spec)
		if seconds := p.Spec.TerminationGracePeriodSeconds; seconds != nil && *seconds > usualStopSeconds {
			out.StopSeconds = int32(min(*seconds, math.MaxInt32))
		}
	}
	out.Whole = true
	out.Constraints = constraints(p, out.Drainable())
	out.Labels = podLabels(p.Labels)
	for _, c := range p.Status.Conditions {
		switch holds := c.Status == corev1.ConditionTrue; {
		case c.Type == corev1.PodReady:
			out.Ready, out.ReadySince = holds, c.LastTransitionTime.UTC()
		case c.Type == corev1.ContainersReady: // unlike the statuses, it covers sidecars
			out.ContainersReady = holds
		case c.Type == corev1.PodScheduled && !holds && detail.Reason == "":
			detail.Reason, detail.Message = c.Reason, message(c.Message)
		}
	}
	if detail.Reason != "" || detail.Message != "" || out.Deleting || detail.Grace > 0 || detail.Undisruptable != "" ||
		detail.Tolerates != nil || detail.Disk ||
		len(detail.Selector)+len(detail.HostPorts)+len(detail.Containers)+len(detail.Claims) > 0 {
		rare := detail
		out.Rare = &rare
	}
	return out
}

const usualStopSeconds = corev1.DefaultTerminationGracePeriodSeconds

// claimNames names the PersistentVolumeClaims that outlast the pod.
func claimNames(p *corev1.Pod) (names []string) {
	for i := range p.Spec.Volumes {
		if claim := p.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

func mountsDisk(volumes []corev1.Volume) bool {
	for i := range volumes {
		if v := &volumes[i]; v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.NFS != nil || v.ISCSI != nil ||
			v.Glusterfs != nil || v.RBD != nil || v.FlexVolume != nil || v.Cinder != nil || v.CephFS != nil || v.FC != nil ||
			v.AzureFile != nil || v.VsphereVolume != nil || v.AzureDisk != nil {
			return true
		}
	}
	return false
}

// UsualToleration is the seconds for which admission lets a pod stay on an unreachable node.
const UsualToleration = 300

// unusualToleration takes the first that matches, as the controller does.
func unusualToleration(all []corev1.Toleration) *int64 {
	for _, t := range all {
		matches := (t.Key == "" || t.Key == corev1.TaintNodeUnreachable) &&
			(t.Effect == "" || t.Effect == corev1.TaintEffectNoExecute)
		switch {
		case !matches:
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

func requests(p *corev1.Pod) watch.Resources {
	if resource.IsPodResizeInfeasible(p) { // it keeps what it had
		return resources(resource.PodRequests(p, resource.PodResourcesOptions{UseStatusResources: true}))
	}
	if len(p.Spec.InitContainers) > 0 || p.Spec.Overhead != nil || p.Spec.Resources != nil {
		return resources(resource.PodRequests(p, resource.PodResourcesOptions{}))
	}
	// The plain sum, without the helper's maps, for the great majority.
	var sum watch.Resources
	for i := range p.Spec.Containers {
		r := resources(p.Spec.Containers[i].Resources.Requests)
		sum.CPU += r.CPU
		sum.Memory += r.Memory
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

// hostPorts includes those of sidecars, which are init containers that keep running.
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

func containers(p *corev1.Pod) []watch.Container {
	var out []watch.Container
	add := func(s *corev1.ContainerStatus, init bool) {
		exit := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
		if exit == nil && s.State.Waiting == nil || init && s.State.Terminated != nil && exit.ExitCode == 0 {
			return
		}
		c := watch.Container{Name: s.Name, Image: s.Image, Restarts: s.RestartCount}
		if w := s.State.Waiting; w != nil {
			c.Waiting, c.Message = w.Reason, message(w.Message)
		}
		if exit != nil {
			c.Exit, c.ExitCode, c.ExitedAt = cmp.Or(exit.Reason, "Exited"), exit.ExitCode, exit.FinishedAt.UTC()
			c.ShortRun = !exit.StartedAt.IsZero() && exit.FinishedAt.Sub(exit.StartedAt.Time) < time.Minute
			c.Unlimited = exit.Reason == "OOMKilled" && unlimited(&p.Spec, s.Name)
			if exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun" { // the runtime's words, not its own
				c.ExitMessage = words.Quote(exit.Message)
			} else if exit.Message != "" && ofTheNode(p) {
				// Several lines are usually the end of its log, whose last one need not be the reason.
				line, sure := words.TellingLine(exit.Message)
				c.ExitMessage = words.Either(sure || !strings.Contains(strings.TrimSpace(exit.Message), "\n"), line, "")
			}
		}
		out = append(out, c)
	}
	for i := range p.Status.InitContainerStatuses {
		add(&p.Status.InitContainerStatuses[i], true)
	}
	for i := range p.Status.ContainerStatuses {
		add(&p.Status.ContainerStatuses[i], false)
	}
	return out
}

// ofTheNode tells daemon and static pods from applications, whose own words we do not keep.
func ofTheNode(p *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner != nil && (owner.Kind == watch.KindDaemonSet || owner.Kind == watch.KindNode)
}

// unlimited reports whether the named container is in the spec, with no memory limit over it.
func unlimited(spec *corev1.PodSpec, container string) bool {
	return !limitedAsAWhole(spec) &&
		slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
			return c.Name == container && c.Resources.Limits.Memory().IsZero()
		})
}

func limitedAsAWhole(spec *corev1.PodSpec) bool {
	return spec.Resources != nil && !spec.Resources.Limits.Memory().IsZero()
}

// The flag may stand alone, apart from its value, or inside a shell script.
var graceArgument = regexp.MustCompile(`--node-monitor-grace-period[= ]["']?([0-9hms.]+)`)

func graceFlag(p *corev1.Pod) time.Duration {
	// Elsewhere it may be the controller manager of a cluster hosted in this one.
	if p.Namespace != metav1.NamespaceSystem && p.Namespace != "openshift-kube-controller-manager" ||
		!strings.Contains(p.Name, "controller") {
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
