package source

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// ResourceOf says where the API serves a kind: at its source's newest version or, for a built-in kind that has
// no source, at its stable version.
func ResourceOf(kind string) schema.GroupVersionResource {
	for _, s := range registered {
		if s.Kind == kind {
			return s.newestVersion().WithResource(s.Resource)
		}
	}
	stable := schema.GroupVersionKind{Version: "v1", Kind: kind}
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		if version.Version == stable.Version && scheme.Scheme.Recognizes(version.WithKind(kind)) {
			stable.Group = version.Group
			break
		}
	}
	plural, _ := meta.UnsafeGuessKindToResource(stable)
	return plural
}
