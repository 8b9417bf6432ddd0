package source

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// init registers DaemonSets as a source. Confinable lets a user with few rights watch one namespace. UniqueFields
// identify one in a dump that states no kind.
func init() {
	register(Source{
		Name: watch.DaemonSets, Kind: watch.KindDaemonSet, Resource: "daemonsets", Versions: []string{"apps/v1"},
		FormerGroup: "extensions", Confinable: true,
		UniqueFields: []string{"status.desiredNumberScheduled"},
		reader: protobuf(func(d *appsv1.DaemonSet) watch.Observation {
			return watch.Observation{DaemonSet: daemonSet(d)}
		}),
	})
}

// PausedAnnotation marks a DaemonSet that we switched to OnDelete, unlike one that is meant to be so.
// Its value is the time of the pause.
const PausedAnnotation = "kubevitals.io/paused"

// daemonSet reduces a DaemonSet to what rules and panes need.
func daemonSet(d *appsv1.DaemonSet) *watch.DaemonSet {
	spec := &d.Spec.Template.Spec
	out := &watch.DaemonSet{
		Namespace: d.Namespace,
		Name:      d.Name,
		UID:       string(d.UID),
		Created:   d.CreationTimestamp.UTC(),
		Deleting:  d.DeletionTimestamp != nil,
		Fields:    digests(&d.Spec.Template),

		NodeName:      spec.NodeName,
		Selector:      spec.NodeSelector,
		Affinity:      requiredAffinity(spec.Affinity),
		Tolerations:   spec.Tolerations,
		HostNetwork:   spec.HostNetwork,
		HostPorts:     hostPorts(spec),
		Requests:      requests(&corev1.Pod{Spec: withDefaultRequests(spec)}),
		PriorityClass: spec.PriorityClassName,
		InstallsCNI:   mountsHostPath(spec, "/cni/"),
		KubeletPlugin: mountsHostPath(spec, "/plugins_registry/", "/device-plugins/"),

		OnDelete:       d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
		Desired:        int(d.Status.DesiredNumberScheduled),
		Current:        int(d.Status.CurrentNumberScheduled),
		Ready:          int(d.Status.NumberReady),
		Updated:        int(d.Status.UpdatedNumberScheduled),
		StatusOutdated: d.Status.ObservedGeneration < d.Generation,
	}
	if spec.RuntimeClassName != nil {
		out.RuntimeClass = *spec.RuntimeClassName
	}
	// Unlike metadata.generation, this annotation counts only changes of the template.
	out.Generation, _ = strconv.ParseInt(d.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64)
	out.Writer, out.Written = lastWriter(d.ManagedFields, `"f:template"`)
	out.Writers = allWriters(d.ManagedFields, `"f:template"`)
	out.Images = images(spec)
	out.RebootLocks = rebootLocks(d.Annotations[watch.RebootLockAnnotation])
	if since := d.Annotations[PausedAnnotation]; out.OnDelete && since != "" {
		out.Paused = true
		out.PausedAt, _ = time.Parse(time.RFC3339, since) // zero if it was written by hand
	}
	if u := d.Spec.UpdateStrategy.RollingUpdate; u != nil {
		if u.MaxUnavailable != nil {
			out.MaxUnavailable = u.MaxUnavailable.String()
		}
		if u.MaxSurge != nil {
			out.MaxSurge = u.MaxSurge.String()
		}
	}
	return out
}

// rebootLocks reads kured's annotation, which holds one lock or, if several nodes may reboot at once, a list.
func rebootLocks(annotation string) []watch.RebootLock {
	var held struct {
		watch.RebootLock
		Locks []watch.RebootLock `json:"locks"`
	}
	if json.Unmarshal([]byte(annotation), &held) != nil || held.Node == "" {
		return held.Locks
	}
	return []watch.RebootLock{held.RebootLock}
}

// DaemonPod returns a pod like those that the DaemonSet's controller creates, before any admission.
func DaemonPod(d *appsv1.DaemonSet) *corev1.Pod {
	template := d.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: withDefaultRequests(&template.Spec)}
	pod.Name = ""
	pod.GenerateName = d.Name + "-"
	pod.Namespace = d.Namespace
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: watch.KindDaemonSet, Name: d.Name, UID: cmp.Or(d.UID, "new"), Controller: new(true),
	}}
	return pod
}

// mountsHostPath reports whether a pod has a hostPath volume in or under any of the folders.
func mountsHostPath(spec *corev1.PodSpec, hostFolders ...string) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && words.ContainsAny(v.HostPath.Path+"/", hostFolders...)
	})
}

// withDefaultRequests does what the API server does to pods but not to
// templates: a limit with no request is also the request.
func withDefaultRequests(spec *corev1.PodSpec) corev1.PodSpec {
	spec = spec.DeepCopy()
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			defaultRequestsToLimits(&list[i].Resources)
		}
	}
	return *spec
}

func defaultRequestsToLimits(r *corev1.ResourceRequirements) {
	for name, limit := range r.Limits {
		if _, requested := r.Requests[name]; requested {
			continue
		}
		if r.Requests == nil {
			r.Requests = corev1.ResourceList{}
		}
		r.Requests[name] = limit
	}
}

// digests fingerprints each part of a template that an edit may be blamed on. Its keys look like "labels[app]",
// "tolerations" and "containers[main].image".
func digests(t *corev1.PodTemplateSpec) map[string]watch.Digest {
	out := map[string]watch.Digest{}
	for k, v := range t.Labels {
		out["labels["+k+"]"] = digest(v)
	}
	for k, v := range t.Annotations {
		out["annotations["+k+"]"] = digest(v)
	}
	spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&t.Spec) // a PodSpec always converts
	for field, value := range spec {
		list, _ := value.([]any)
		if field != "containers" && field != "initContainers" {
			out[field] = digest(value)
			continue
		}
		var names []any
		for _, item := range list {
			container, _ := item.(map[string]any)
			name, _ := container["name"].(string)
			names = append(names, name)
			for k, v := range container {
				out[field+"["+name+"]."+k] = digest(v)
			}
		}
		out[field] = digest(names)
	}
	return out
}

// digest is 16 bits on purpose: enough to see a change, too few to confirm a
// guess at a secret value.
func digest(value any) watch.Digest {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	items := make([]string, len(list))
	for i, item := range list {
		text, _ := json.Marshal(item) // it came from JSON
		items[i] = string(text)
	}
	sum := func() uint16 { return uint16(crc32.ChecksumIEEE([]byte(strings.Join(items, "\n")))) }
	exact := sum()
	slices.Sort(items)
	return watch.Digest{Exact: exact, Sorted: sum()}
}
