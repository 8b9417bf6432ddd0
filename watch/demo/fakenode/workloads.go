package fakenode

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// template returns the selector and the pod template of a workload that runs only on the pool's nodes.
func template(pool, name string, edits []func(*corev1.PodSpec)) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	labels := map[string]string{"app": name}
	t := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec(name)}
	t.Spec.NodeSelector = map[string]string{PoolLabel: pool}
	for _, edit := range edits {
		edit(&t.Spec)
	}
	return &metav1.LabelSelector{MatchLabels: labels}, t
}

// DaemonSet creates a DaemonSet for the nodes of a pool, in the pool's namespace.
func (s *Stage) DaemonSet(pool, name string, edits ...func(*corev1.PodSpec)) watch.Ref {
	d := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
	d.Spec.Selector, d.Spec.Template = template(pool, name, edits)
	s.Check(s.Client.AppsV1().DaemonSets(pool).Create(s.ctx, d, metav1.CreateOptions{}))
	return watch.Ref{Kind: watch.KindDaemonSet, Namespace: pool, Name: name}
}

// HasReadyPods returns the condition that a DaemonSet's status counts that many ready pods.
func (s *Stage) HasReadyPods(d watch.Ref, pods int32) func() bool {
	return func() bool {
		stored, err := s.Client.AppsV1().DaemonSets(d.Namespace).Get(s.ctx, d.Name, metav1.GetOptions{})
		return err == nil && stored.Status.NumberReady == pods
	}
}

// Deployment creates a Deployment on the nodes of a pool, in the pool's namespace.
func (s *Stage) Deployment(pool, name string, replicas int32, edits ...func(*corev1.PodSpec)) {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{Replicas: &replicas}}
	d.Spec.Selector, d.Spec.Template = template(pool, name, edits)
	s.Check(s.Client.AppsV1().Deployments(pool).Create(s.ctx, d, metav1.CreateOptions{}))
}

// StatefulSet creates a StatefulSet on the nodes of a pool, in the pool's namespace.
func (s *Stage) StatefulSet(pool, name string, replicas int32, edits ...func(*corev1.PodSpec)) {
	d := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, ServiceName: name},
	}
	d.Spec.Selector, d.Spec.Template = template(pool, name, edits)
	s.Check(s.Client.AppsV1().StatefulSets(pool).Create(s.ctx, d, metav1.CreateOptions{}))
}

// Budget creates a PodDisruptionBudget that keeps the given number of a workload's pods available.
func (s *Stage) Budget(pool, name string, available int) {
	version := words.Either(s.Minor < 21, "v1beta1", "v1") // Kubernetes serves policy/v1 from 1.21.
	body := fmt.Sprintf(`{"apiVersion":"policy/%s","kind":"PodDisruptionBudget","metadata":{"name":%q},`+
		`"spec":{"minAvailable":%d,"selector":{"matchLabels":{"app":%[2]q}}}}`, version, name, available)
	s.Check(nil, s.Client.CoreV1().RESTClient().Post().
		AbsPath("/apis/policy", version, "namespaces", pool, "poddisruptionbudgets").Body([]byte(body)).Do(s.ctx).Error())
}

// SetImage changes a DaemonSet's image, as the named field manager. cause becomes its change-cause annotation.
func (s *Stage) SetImage(manager string, d watch.Ref, image, cause string) {
	s.Patch(manager, d, fmt.Sprintf(`{"metadata":{"annotations":{"kubernetes.io/change-cause":%q}},`+
		`"spec":{"template":{"spec":{"containers":[{"name":"main","image":%q}]}}}}`, cause, image))
}

// CrashesOn returns a handler for [Kubelet.OnPod] that puts each pod whose image ends in tag into a crash loop.
func CrashesOn(tag string) func(*corev1.Pod) bool {
	return func(p *corev1.Pod) bool {
		if !strings.HasSuffix(p.Spec.Containers[0].Image, tag) || p.DeletionTimestamp != nil {
			return false
		}
		Run(p, corev1.ContainerStatus{
			RestartCount: 4, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: 1, Reason: "Error", StartedAt: p.CreationTimestamp, FinishedAt: p.CreationTimestamp,
			}},
		})
		return true
	}
}
