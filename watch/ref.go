package watch

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// The kinds that findings and fixes are about.
const (
	KindNode      = "Node"
	KindPod       = "Pod"
	KindDaemonSet = "DaemonSet"
	KindNamespace = "Namespace"
	KindLease     = "Lease"
	KindCluster   = "Cluster"
)

// NodeRef names a node.
func NodeRef(name string) Ref { return Ref{Kind: KindNode, Name: name} }

// Resource is where the API serves the object's kind.
func (r Ref) Resource() schema.GroupVersionResource {
	var group string
	switch r.Kind {
	case KindDaemonSet:
		group = "apps"
	case KindLease:
		group = "coordination.k8s.io"
	}
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(r.Kind) + "s"}
}

// String is "namespace/name", or the name alone.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func compareRefs(a, b Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
