// Package fakeapi is a small Kubernetes in memory: the API, and as much of
// admission, the controllers and the scheduler as the demo's incidents need.
//
// It behaves as an old or a new version. Before 1.12 the DaemonSet controller binds its own pods and
// replaces failed ones at once, and before 1.14 there are no Leases. Tests stage the same
// scenarios here and on real control planes, to keep the two alike.
package fakeapi

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// maxChanges is how far back a watch can resume.
const maxChanges = 5000

// A Server is one cluster.
type Server struct {
	// Minor is the version that it imitates: 14 is Kubernetes 1.14.
	Minor int
	// Grace is how long a node may send no heartbeat before it is marked Unknown.
	Grace time.Duration
	// Kubelet returns the handler behind a node's proxy, or nil.
	Kubelet func(node string) http.Handler

	mu      sync.Mutex
	objects map[string]map[string]object // by resource, then "namespace/name"
	version int                          // the latest resourceVersion
	changes []change
	changed chan struct{}           // closed and replaced at every change
	heard   map[types.UID]heartbeat // each node's last heartbeat
}

// An object is a stored API object. It is never changed: a write stores a new object.
type object interface {
	metav1.Object
	runtime.Object
}

// A change is a watch event. Its kind is ADDED, MODIFIED or DELETED.
type change struct {
	resource, kind string
	object         object
}

var kinds = map[string]schema.GroupVersionKind{
	"nodes":                      corev1.SchemeGroupVersion.WithKind("Node"),
	"pods":                       corev1.SchemeGroupVersion.WithKind("Pod"),
	"namespaces":                 corev1.SchemeGroupVersion.WithKind("Namespace"),
	"events":                     corev1.SchemeGroupVersion.WithKind("Event"),
	"daemonsets":                 appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	"leases":                     coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	"poddisruptionbudgets":       policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	"certificatesigningrequests": certificatesv1.SchemeGroupVersion.WithKind("CertificateSigningRequest"),
}

// New returns an empty cluster of the given minor version.
func New(minor int, grace time.Duration) *Server {
	s := &Server{
		Minor: minor, Grace: grace, objects: map[string]map[string]object{}, changed: make(chan struct{}),
		heard: map[types.UID]heartbeat{},
	}
	for resource := range kinds {
		s.objects[resource] = map[string]object{}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem} {
		_ = s.create("namespaces", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}) // the store is empty
	}
	return s
}

func key(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

// The callers of everything below hold mu.

// commit stores a change under the next resourceVersion, and wakes the watches.
func (s *Server) commit(resource, kind string, o object) {
	s.version++
	o.SetResourceVersion(strconv.Itoa(s.version))
	o.GetObjectKind().SetGroupVersionKind(kinds[resource])
	s.objects[resource][key(o)] = o
	if kind == "DELETED" {
		delete(s.objects[resource], key(o))
	}
	s.changes = append(s.changes[max(0, len(s.changes)-maxChanges):], change{resource, kind, o})
	close(s.changed)
	s.changed = make(chan struct{})
}

// create stores a new object, with the name, UID and defaults that an API server gives it. A pod must pass admission.
func (s *Server) create(resource string, o object) error {
	if o.GetName() == "" {
		s.generateName(resource, o)
	}
	if s.objects[resource][key(o)] != nil {
		return apierrors.NewAlreadyExists(schema.GroupResource{Resource: resource}, o.GetName())
	}
	o.SetUID(uuid.NewUUID())
	o.SetCreationTimestamp(cmp.Or(o.GetCreationTimestamp(), metav1.Now().Rfc3339Copy())) // so that a demo has a past
	switch o := o.(type) {
	case *corev1.Pod:
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.PodPending) // A pod of that past has long been running.
		if err := s.admit(o); err != nil {
			return err
		}
	case *appsv1.DaemonSet:
		o.Spec.UpdateStrategy.Type = cmp.Or(o.Spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
		o.Generation++
		nextTemplateGeneration(o)
	}
	s.commit(resource, "ADDED", o)
	return nil
}

// generateName names an object after its generateName. Among thousands of pods, two may draw the same name.
func (s *Server) generateName(resource string, o object) {
	for {
		o.SetName(o.GetGenerateName() + utilrand.String(5))
		if s.objects[resource][key(o)] == nil {
			return
		}
	}
}

// update replaces was by now, unless now names another resourceVersion or UID.
func (s *Server) update(resource string, was, now object) error {
	otherVersion := now.GetResourceVersion() != "" && now.GetResourceVersion() != was.GetResourceVersion()
	otherUID := now.GetUID() != "" && now.GetUID() != was.GetUID()
	if otherVersion || otherUID {
		return apierrors.NewConflict(schema.GroupResource{Resource: resource}, was.GetName(),
			errors.New("the object has been modified"))
	}
	if d, ok := now.(*appsv1.DaemonSet); ok {
		countGenerations(was.(*appsv1.DaemonSet), d)
	}
	s.commit(resource, "MODIFIED", now)
	return nil
}

// countGenerations counts any change of a DaemonSet's spec in its generation, and one of its template in an annotation.
func countGenerations(was, now *appsv1.DaemonSet) {
	now.Generation = was.Generation // A request cannot set it.
	if !reflect.DeepEqual(now.Spec, was.Spec) {
		now.Generation++
	}
	if !reflect.DeepEqual(now.Spec.Template, was.Spec.Template) {
		nextTemplateGeneration(now)
	}
}

func nextTemplateGeneration(d *appsv1.DaemonSet) {
	last, _ := strconv.Atoi(d.Annotations[appsv1.DeprecatedTemplateGeneration]) // A new DaemonSet has none.
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(last+1))
}

// needsKubeletToStop reports whether a pod is on a node, and has not ended.
func needsKubeletToStop(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
}

// remove deletes an object. Unless force is set, a running pod is only marked, and left for its kubelet to finish.
func (s *Server) remove(resource string, o object, force bool) {
	o = o.DeepCopyObject().(object)
	if pod, ok := o.(*corev1.Pod); ok && !force && needsKubeletToStop(pod) {
		if pod.DeletionTimestamp == nil {
			pod.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(30 * time.Second)}
			s.commit(resource, "MODIFIED", pod)
			s.replacePod(pod)
		}
		return
	}
	s.commit(resource, "DELETED", o)
}

// listAll returns a resource's objects in the order of their keys.
func listAll[T object](s *Server, resource string) []T {
	var list []T
	for _, k := range slices.Sorted(maps.Keys(s.objects[resource])) {
		list = append(list, s.objects[resource][k].(T))
	}
	return list
}
