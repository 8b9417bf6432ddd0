package source

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubevitals/watch"
)

func observeTemplate(c corev1.Container) *watch.DaemonSet {
	d := &appsv1.DaemonSet{}
	c.Name = "agent"
	d.Spec.Template.Spec.HostNetwork = true
	d.Spec.Template.Spec.Containers = []corev1.Container{c}
	return daemonSet(d)
}

func TestATemplateGetsTheDefaultsOfItsPods(t *testing.T) {
	got := observeTemplate(corev1.Container{
		Ports:     []corev1.ContainerPort{{ContainerPort: 9100}},
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("250m")}},
	})
	if got.Requests.CPU != 250 || len(got.HostPorts) != 1 || got.HostPorts[0].Number != 9100 {
		t.Errorf("it requests %+v, and the ports %v", got.Requests, got.HostPorts)
	}
}

func TestADigestTellsANewOrderFromANewValue(t *testing.T) {
	args := func(list ...string) watch.Digest {
		return observeTemplate(corev1.Container{Args: list}).Fields["containers[agent].args"]
	}
	was := args("a", "b")
	reordered := args("b", "a")
	changed := args("a", "c")
	if was.Exact == reordered.Exact || was.Sorted != reordered.Sorted || was.Sorted == changed.Sorted {
		t.Errorf("the digests are %v, %v and %v", was, reordered, changed)
	}
}
