package source

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/watch"
)

// kept passes objects through an optional source and a history, and returns what a rule would get.
func kept[T any](o Optional[T], objects ...Object) []Item[T] {
	h := watch.NewHistory()
	for _, object := range objects {
		h.Apply(o.Observe(object))
	}
	h.Apply(watch.Observation{Status: &watch.Status{Stream: o.Name, State: watch.Live}})
	return o.Items(h.Snapshot(time.Time{}))
}

func TestEverySourceIsDescribedInFull(t *testing.T) {
	for _, stream := range watch.Streams() {
		if s := Named(stream); s == nil || !s.Protobuf {
			t.Errorf("the required stream %s has no source", stream)
		}
	}
	for _, s := range All() {
		explained := !s.Optional() || s.Purpose != ""
		if s.Kind == "" || s.Resource == "" || len(s.Versions) == 0 || !explained {
			t.Errorf("%s needs a Kind, a Resource, Versions and, if it is optional, Adds", s.Name)
		}
		for _, version := range s.Versions {
			if parsed, err := schema.ParseGroupVersion(version); err != nil || parsed.Group != s.Group() {
				t.Errorf("%s has the version %q: %v", s.Name, version, err)
			}
		}
		// A bookmark, or an object from a redacted dump, may have nothing in it.
		if _, err := json.Marshal(s.Observe(s.New())); err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
	}
}

func TestAnOptionalSourceThatIsNotCurrentCostsOnlyItsOwnEvidence(t *testing.T) {
	lease := &coordinationv1.Lease{
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a"), RenewTime: &metav1.MicroTime{}},
	}
	for _, state := range []watch.State{
		watch.Live, watch.Loading, watch.Stale, watch.Failed, watch.Forbidden, watch.Unserved,
	} {
		h := watch.NewHistory()
		for _, stream := range watch.Streams() {
			h.Apply(watch.Observation{Status: &watch.Status{Stream: stream, State: watch.Live}})
		}
		h.Apply(ControllerManager.Observe(lease))
		h.Apply(watch.Observation{Status: &watch.Status{Stream: ControllerManager.Name, State: state}})
		// A recording's key chunk must restate all of it.
		restated := watch.NewHistory()
		for _, o := range h.Snapshot(time.Time{}).AsObservations() {
			restated.Apply(o)
		}
		s := restated.Snapshot(time.Time{})
		_, stale := s.InState(watch.Stale)
		if items := ControllerManager.Items(s); len(s.BlindStreams()) > 0 || stale ||
			(len(items) == 1) != (state == watch.Live) {
			t.Errorf("%s: blind to %v, with the items %v", state, s.BlindStreams(), items)
		}
	}
}

func TestNoEnvironmentValueIsObserved(t *testing.T) {
	spec := corev1.PodSpec{
		Containers: []corev1.Container{
			{Name: "c", Args: []string{"--password=hunter2"}, Env: []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}}},
		},
	}
	meta := metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}}
	for name, obj := range map[watch.Stream]Object{
		watch.Pods:       &corev1.Pod{ObjectMeta: meta, Spec: spec},
		watch.Namespaces: &corev1.Namespace{ObjectMeta: meta},
		watch.Nodes:      &corev1.Node{ObjectMeta: meta},
		watch.DaemonSets: &appsv1.DaemonSet{
			ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}},
		},
	} {
		if text, err := json.Marshal(Named(name).Observe(obj)); err != nil || bytes.Contains(text, []byte("hunter2")) {
			t.Errorf("%s, %v", text, err)
		}
	}
}
