package source

import (
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
)

// A Revision is one template that a DaemonSet has had. The template itself is not kept, since it may hold secrets.
type Revision struct {
	// Owner is the DaemonSet's UID, and Hash the label on the pods of this template.
	Owner  string `json:"owner"`
	Hash   string `json:"hash"`
	Number int64  `json:"number"`
	// Created is when the revision was made. Renumbered is when a rollback last made it the newest, on servers that keep
	// such times.
	Created    time.Time `json:"created,omitzero"`
	Renumbered time.Time `json:"renumbered,omitzero"`
	Cause      string    `json:"cause,omitzero"`
	Images     []string  `json:"images,omitzero"`
	// Requests are those of one pod.
	Requests watch.Resources `json:"requests,omitzero"`
}

// Revisions are the DaemonSets' ControllerRevisions.
var Revisions = optional(Source{
	Name: "revisions", Kind: "ControllerRevision", Resource: "controllerrevisions", Versions: []string{"apps/v1"},
	LabelSelector: appsv1.DefaultDaemonSetUniqueLabelKey,
	Purpose:       "a DaemonSet's revisions, and which one to roll back to",
}, func(r *appsv1.ControllerRevision) (Revision, bool) {
	owner := metav1.GetControllerOfNoCopy(r)
	if owner == nil || owner.Kind != watch.KindDaemonSet {
		return Revision{}, false
	}
	var stored appsv1.DaemonSet
	_ = json.Unmarshal(r.Data.Raw, &stored) // on an error, the revision shows no images
	_, renumbered := lastWriter(r.ManagedFields, `"f:revision"`)
	return Revision{
		Owner: string(owner.UID), Hash: r.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], Number: r.Revision,
		Created: r.CreationTimestamp.UTC(), Renumbered: renumbered, Images: images(&stored.Spec.Template.Spec),
		Requests: requests(&corev1.Pod{Spec: withDefaultRequests(&stored.Spec.Template.Spec)}),
		Cause:    maskMessage(r.Annotations["kubernetes.io/change-cause"]),
	}, true
})

// images lists a pod's images, each once.
func images(spec *corev1.PodSpec) (all []string) {
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		if !slices.Contains(all, c.Image) {
			all = append(all, c.Image)
		}
	}
	return all
}
