package apply

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// A drain's forecast must know whether each evicted pod would be replaced. This file reads the pods' controllers for
// that, and tries each replacement (a successor) against admission as a dry run.

const (
	// maxOwners bounds the controllers that one forecast reads.
	maxOwners = 128
	// ownerTimeout outlasts a webhook's default timeout.
	ownerTimeout = 15 * time.Second
)

// readOwners fills in removal.Owners, which says whether and how the pods' controllers would replace them. With dryRun,
// it also asks the server whether it would admit each replacement. A controller that cannot be read is taken to have
// the defaults.
func (a api) readOwners(ctx context.Context, s *watch.Snapshot, removal *drain.Removal, dryRun bool) {
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	refs := ownersAtRisk(s, removal.AllPods(s))
	owners := make([]drain.Owner, len(refs))
	group, _ := process.NewGroup(ctx, maxParallelReads)
	for i, ref := range refs {
		group.Go(func() error {
			var next *corev1.Pod
			owners[i], next = a.readOwner(ctx, ref)
			if dryRun && next != nil && owners[i].Refused == "" {
				owners[i].Refused = a.admissionRefusal(ctx, next)
			}
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	removal.Owners = map[watch.Ref]drain.Owner{}
	for i, ref := range refs {
		removal.Owners[ref] = owners[i]
	}
}

// ownersAtRisk names the pods' ReplicaSets and StatefulSets. Of too many, it keeps those with the fewest ready pods.
func ownersAtRisk(s *watch.Snapshot, pods []*watch.Pod) []watch.Ref {
	census := workload.CountReplicas(s, pods)
	ready := map[watch.Ref]int{}
	for _, p := range pods {
		if drain.HasSuccessor(p) && (p.OwnerKind == "ReplicaSet" || p.OwnerKind == workload.StatefulSet) {
			ready[p.Workload()] = census[workload.OfPod(p)].Ready
		}
	}
	refs := slices.SortedFunc(maps.Keys(ready), func(a, b watch.Ref) int {
		return cmp.Or(ready[a]-ready[b], strings.Compare(a.String(), b.String()))
	})
	return facts.First(refs, maxOwners)
}

// readOwner reads a ReplicaSet or a StatefulSet. It also returns a pod like the next one that the controller would
// create, or nil if the controller cannot be read.
func (a api) readOwner(ctx context.Context, ref watch.Ref) (owner drain.Owner, next *corev1.Pod) {
	if ref.Kind == workload.StatefulSet {
		set, err := a.typed.AppsV1().StatefulSets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return owner, nil
		}
		return statefulSetOwner(set)
	}
	set, err := a.typed.AppsV1().ReplicaSets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return owner, nil
	}
	owner.Node = set.Spec.Template.Spec.NodeName
	for _, c := range set.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
			owner.Refused = lastingRefusal(c.Message)
		}
	}
	return owner, nextPod(set, ref.Kind, set.Spec.Template)
}

func statefulSetOwner(set *appsv1.StatefulSet) (drain.Owner, *corev1.Pod) {
	owner := drain.Owner{
		Node: set.Spec.Template.Spec.NodeName, Revision: set.Status.UpdateRevision,
		Parallel: set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement,
	}
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		owner.Partition = int(*rolling.Partition)
	}
	next := nextPod(set, workload.StatefulSet, set.Spec.Template)
	// The controller adds a volume for each claim template. The claims are named here as for the set's pod 0.
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Name}
		name := claim.Name + "-" + set.Name + "-0"
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		next.Spec.Volumes = append(next.Spec.Volumes, volume)
	}
	return owner, next
}

func nextPod(owner metav1.Object, kind string, template corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = ""
	pod.GenerateName = owner.GetName() + "-"
	pod.Namespace = owner.GetNamespace()
	pod.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)},
	}
	return pod
}

// admissionRefusal creates the pod as a dry run, and returns why admission refuses it, or "". An error about our own
// rights, or about a webhook that supports no dry run, is no refusal.
func (a api) admissionRefusal(ctx context.Context, pod *corev1.Pod) string {
	options := metav1.CreateOptions{DryRun: dryRunAll}
	_, err := a.typed.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
	if err == nil || lacksRightOrDryRun(err) {
		return ""
	}
	if !words.ContainsAny(err.Error(), "is forbidden", "denied", "failed calling webhook") {
		return ""
	}
	return lastingRefusal(err.Error())
}

// quotaFigures captures the use and the limit in "exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2".
var quotaFigures = regexp.MustCompile(`exceeded quota: .*, used: (\S+), limited: (\S+)`)

// lastingRefusal turns admission's message into a reason for the forecast. It returns "" for a quota that has room
// again once the old pod is gone.
func lastingRefusal(message string) string {
	if figures := quotaFigures.FindStringSubmatch(message); figures != nil && !overdrawn(figures[1], figures[2]) {
		return ""
	}
	return "admission refuses its successor: " + words.Clip(admissionReason(message), 200)
}

// admissionReason is admission's message without the name of the pod.
func admissionReason(message string) string {
	if _, reason, found := strings.Cut(message, " is forbidden: "); found {
		message = reason
	}
	return words.Mask(message)
}

// overdrawn reports whether a quota's use exceeds its limits. Both are lists such as pods=2,requests.cpu=500m.
func overdrawn(used, limited string) bool {
	uses, _ := labels.ConvertSelectorToLabelsMap(used) // what does not parse is left out
	limits, _ := labels.ConvertSelectorToLabelsMap(limited)
	for name, text := range uses {
		use, useErr := resource.ParseQuantity(text)
		limit, limitErr := resource.ParseQuantity(limits[name])
		if useErr == nil && limitErr == nil && use.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}
