package apply

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kubevitals/watch"
)

// warnOfOwner says who will put the object back, and what to give them instead.
func (p *planner) warnOfOwner(obj *unstructured.Unstructured, patch map[string]any) {
	if obj.GetKind() == watch.KindNode {
		return
	}
	switch who := owner(obj); {
	case who != "" && patch == nil:
		p.warn("%s manages %s %s and may revert this. Roll back there too", who, obj.GetKind(), refOf(obj))
	case who != "":
		text, _ := yaml.Marshal(patch) // maps and strings
		p.warn("%s manages %s %s and will revert this. Commit there:\n%s", who, obj.GetKind(), refOf(obj),
			strings.TrimSpace(string(text)))
	}
}

func owner(obj *unstructured.Unstructured) string {
	marks := obj.GetLabels()
	if marks == nil {
		marks = map[string]string{}
	}
	maps.Copy(marks, obj.GetAnnotations())
	for _, sign := range [][2]string{
		{"argocd.argoproj.io/tracking-id", "Argo CD"}, {"argocd.argoproj.io/instance", "Argo CD"},
		{"kustomize.toolkit.fluxcd.io/name", "Flux"}, {"helm.toolkit.fluxcd.io/name", "Flux"},
		{"meta.helm.sh/release-name", "Helm"},
	} {
		if name, _, _ := strings.Cut(marks[sign[0]], ":"); name != "" {
			return fmt.Sprintf("%s (%s)", sign[1], name)
		}
	}
	if o := metav1.GetControllerOf(obj); o != nil {
		return fmt.Sprintf("the operator of %s %s", o.Kind, o.Name)
	}
	if marks["addonmanager.kubernetes.io/mode"] == "Reconcile" {
		return "the add-on manager"
	}
	for _, e := range obj.GetManagedFields() {
		if strings.Contains(e.Manager, "operator") || strings.HasPrefix(e.Manager, "argocd") {
			return e.Manager
		}
	}
	return cmp.Or(marks["app.kubernetes.io/managed-by"], marks["heritage"])
}
