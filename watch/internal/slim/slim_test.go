package slim

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/randfill"

	"kubevitals/watch"
)

func TestPruningLosesNothingThatIsObserved(t *testing.T) {
	decoders := []*Decoder{{Stream: watch.Pods}, {Stream: watch.Nodes}}
	for seed := range int64(300) {
		fill := randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).MaxDepth(14).Funcs(
			func(q *resource.Quantity, c randfill.Continue) {
				*q = *resource.NewMilliQuantity(c.Int63n(1e6), resource.DecimalSI)
			},
			func(n *corev1.ResourceName, c randfill.Continue) {
				*n = []corev1.ResourceName{"cpu", "memory", "pods"}[c.Intn(3)]
			},
			func(p *corev1.ContainerRestartPolicy, _ randfill.Continue) { *p = corev1.ContainerRestartPolicyAlways },
			func(k *corev1.PodConditionType, c randfill.Continue) {
				*k = []corev1.PodConditionType{"Ready", "PodScheduled"}[c.Intn(2)]
			},
			func(o *metav1.OwnerReference, _ randfill.Continue) {
				*o = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "d", Controller: new(true)}
			},
		)
		for _, decoder := range decoders {
			// The second pod is of the first one's workload, and the first must not change under it.
			first, second := New(decoder.Stream), New(decoder.Stream)
			fill.Fill(first)
			fill.Fill(second)
			if a, ok := first.(*corev1.Pod); ok {
				b := second.(*corev1.Pod)
				node, affinity := b.Spec.NodeName, b.Spec.Affinity
				b.Namespace, b.Labels, b.OwnerReferences, b.Spec = a.Namespace, a.Labels, a.OwnerReferences, a.Spec
				b.Spec.NodeName, b.Spec.Affinity = node, affinity
			}
			var got, want []any
			for _, obj := range []Object{first, second} {
				data, err := obj.(interface{ Marshal() ([]byte, error) }).Marshal()
				whole := New(decoder.Stream)
				pruned, prunedErr := decoder.Decode(data)
				if err = errors.Join(err, prunedErr, whole.Unmarshal(data)); err != nil {
					t.Fatal(err)
				}
				got, want = append(got, Observe(pruned), pruned.GetResourceVersion()), append(want, Observe(whole), whole.GetResourceVersion())
				_, _ = decoder.Decode(data[:len(data)/2]) // must not panic, or harm the next
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %s:\n%s", seed, decoder.Stream, diff.Diff(want, got))
			}
		}
	}
}

func TestNoEnvironmentValueIsObserved(t *testing.T) {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Args: []string{"--password=hunter2"}, Env: []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}}}}}
	meta := metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}}
	for _, obj := range []Object{
		&corev1.Pod{ObjectMeta: meta, Spec: spec}, &corev1.Namespace{ObjectMeta: meta}, &corev1.Node{ObjectMeta: meta},
		&appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}}},
	} {
		if text, err := json.Marshal(Observe(obj)); err != nil || bytes.Contains(text, []byte("hunter2")) {
			t.Errorf("%s, %v", text, err)
		}
	}
}
