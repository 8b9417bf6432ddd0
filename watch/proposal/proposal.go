// Package proposal reads the manifests that someone is about to apply.
//
// It keeps the objects that decide where DaemonSets run, each with its file and line, and counts the other kinds.
package proposal

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/watch"
)

// These kinds are kept because a DaemonSet's pods may need them.
const (
	KindAccount       = "ServiceAccount"
	KindPriorityClass = "PriorityClass"
	KindQuota         = "ResourceQuota"
)

// KindRuntimeClass is known only by name.
const KindRuntimeClass = "RuntimeClass"

var usableKinds = []string{KindAccount, KindPriorityClass, KindRuntimeClass, "ConfigMap", "Secret"}

// A kind is one that is kept. Other projects use some of the same names in their own groups.
type kind struct {
	groups     []string
	namespaced bool
	empty      func() any
}

var kinds = map[string]kind{
	watch.KindDaemonSet: {[]string{"apps", "extensions"}, true, func() any { return &appsv1.DaemonSet{} }},
	watch.KindNamespace: {[]string{""}, false, func() any { return &corev1.Namespace{} }},
	watch.KindNode:      {[]string{""}, false, func() any { return &corev1.Node{} }},
	KindAccount:         {[]string{""}, true, func() any { return &corev1.ServiceAccount{} }},
	KindQuota:           {[]string{""}, true, func() any { return &corev1.ResourceQuota{} }},
	KindPriorityClass:   {[]string{"scheduling.k8s.io"}, false, func() any { return &schedulingv1.PriorityClass{} }},
}

// A Proposal is what some manifests hold.
type Proposal struct {
	Objects []*Object
	// PassedOver counts the objects of each other kind.
	PassedOver map[string]int
	// Usable has the kind and the name of each object that a pod could refer to, whether or not it is kept.
	Usable []watch.Ref
}

// An Object is one object of a manifest.
type Object struct {
	*unstructured.Unstructured
	File string
	Line int
	// Merged is set once it has the fields of the cluster's own object that applying it would keep.
	Merged bool
}

// Ref names the object.
func (o *Object) Ref() watch.Ref {
	return watch.Ref{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Place is the object's file and line.
func (o *Object) Place() string { return fmt.Sprintf("%s:%d", o.File, o.Line) }

// Empty returns an empty value of the object's API type.
func (o *Object) Empty() any { return kinds[o.GetKind()].empty() }

// As returns the object in its API type. Reading has shown that it converts.
func As[T any](o *Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed)
	return typed
}

// Find returns the object of that name, or nil.
func (p *Proposal) Find(ref watch.Ref) *Object {
	if i := slices.IndexFunc(p.Objects, func(o *Object) bool { return o.Ref() == ref }); i >= 0 {
		return p.Objects[i]
	}
	return nil
}

// OfKind lists the objects of one kind, in the order of the manifests.
func (p *Proposal) OfKind(kind string) []*Object {
	return slices.DeleteFunc(slices.Clone(p.Objects), func(o *Object) bool { return o.GetKind() != kind })
}

// add keeps the object. As with kubectl, a later one of the same name wins.
func (p *Proposal) add(o *Object) {
	if earlier := p.Find(o.Ref()); earlier != nil {
		*earlier = *o
		return
	}
	p.Objects = append(p.Objects, o)
}
