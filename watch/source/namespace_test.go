package source

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

// An empty selector overrides the cluster's default, and an absent one does not.
func TestANamespaceKeepsAnEmptySelectorAndNoOtherAnnotation(t *testing.T) {
	ns := &corev1.Namespace{}
	ns.Annotations = map[string]string{watch.SelectorAnnotation: "", "owner": "payments"}
	if got := namespace(ns).Selectors; !maps.Equal(got, map[string]string{watch.SelectorAnnotation: ""}) {
		t.Errorf("got %v", got)
	}
}
