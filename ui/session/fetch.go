package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/describe"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"sigs.k8s.io/yaml"

	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/source"
)

// The methods in this file ask the API server for what a page shows on demand. They need a live session, and they
// block, so the dashboard calls them off its event goroutine.

// IsNotFound reports whether a fetch failed because the object does not exist.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }

// Describe returns what kubectl describe would print, with secrets masked.
func (s *Session) Describe(object watch.Ref) (string, error) {
	config, err := s.conn.DisplayConfig()
	if err != nil {
		return "", err
	}
	kind := schema.GroupKind{Group: source.ResourceOf(object.Kind).Group, Kind: object.Kind}
	describer, ok := describe.DescriberFor(kind, config)
	if !ok {
		return "", fmt.Errorf("a %s cannot be described", object.Kind)
	}
	return describer.Describe(object.Namespace, object.Name, describe.DescriberSettings{ShowEvents: true, ChunkSize: 500})
}

// YAML returns the object as it is stored, with secrets masked and without its managed fields.
func (s *Session) YAML(ctx context.Context, object watch.Ref) (string, error) {
	stored, err := s.getMasked(ctx, object)
	if err != nil {
		return "", err
	}
	stored.SetManagedFields(nil)
	content, err := yaml.Marshal(stored.Object)
	return string(content), err
}

// getMasked reads an object, with its secrets masked.
func (s *Session) getMasked(ctx context.Context, object watch.Ref) (*unstructured.Unstructured, error) {
	config, err := s.conn.DisplayConfig()
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	resource := source.ResourceOf(object.Kind)
	return client.Resource(resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
}

// Use reads what a node and its running pods use now.
func (s *Session) Use(ctx context.Context, n *watch.NodeRecord) (watch.Use, error) {
	var running []watch.Ref
	for _, p := range n.Pods {
		if p.Phase == corev1.PodRunning {
			running = append(running, p.Ref())
		}
	}
	return s.conn.Use(ctx, n.Name, running)
}

// ContainerNames lists a pod's containers and then its init containers. kubectl's default container comes first.
func (s *Session) ContainerNames(ctx context.Context, ref watch.Ref) ([]string, error) {
	object, err := s.getMasked(ctx, ref)
	if err != nil {
		return nil, err
	}
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod); err != nil {
		return nil, err
	}
	var names []string
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if c.Name == pod.Annotations["kubectl.kubernetes.io/default-container"] {
			names = slices.Insert(names, 0, c.Name)
		} else {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it has no container")
	}
	return names, nil
}

// containerLogLines is how much of a container's log is read.
const containerLogLines = 2000

// ContainerLog returns the end of the log of a container's present or previous run, with secrets masked.
func (s *Session) ContainerLog(ctx context.Context, pod watch.Ref, container string, previous bool) (string, error) {
	return s.conn.ContainerLog(ctx, pod, container, previous, containerLogLines)
}

// A RevisionHistory holds a DaemonSet as it was at each of its revisions.
type RevisionHistory struct {
	byNumber map[int64]runtime.Object
}

// RevisionHistory reads a DaemonSet's revisions, as kubectl rollout history does.
func (s *Session) RevisionHistory(daemonSet watch.Ref) (RevisionHistory, error) {
	config, err := s.conn.Config()
	if err != nil {
		return RevisionHistory{}, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return RevisionHistory{}, err
	}
	kind := schema.GroupKind{Group: appsv1.GroupName, Kind: daemonSet.Kind}
	viewer, err := polymorphichelpers.HistoryViewerFor(kind, client)
	if err != nil {
		return RevisionHistory{}, err
	}
	byNumber, err := viewer.GetHistory(daemonSet.Namespace, daemonSet.Name)
	return RevisionHistory{byNumber}, err
}

// Diff compares the pod templates of two revisions. It reports false if either revision is not in the history.
func (h RevisionHistory) Diff(older, newer int64) (lines []string, found bool) {
	before, _ := h.byNumber[older].(*appsv1.DaemonSet)
	after, _ := h.byNumber[newer].(*appsv1.DaemonSet)
	if before == nil || after == nil {
		return nil, false
	}
	return manifest.Diff(before.Spec.Template, after.Spec.Template), true
}
