// Package source describes the kinds of API object that we follow, a file for each.
//
// A [Source] says where its objects are served, and reduces each to what rules
// and panes use. Watching, dumps, recordings and the documented rights follow
// from it. Whatever it leaves out, environment values among it, never reaches
// history or a recording.
package source

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxMessage bounds the text kept from any one message.
const maxMessage = 1024

// maskMessage masks free text, and then keeps both ends of a long text, since the cause is at its end.
func maskMessage(text string) string { return words.ClipMiddle(words.Mask(text), maxMessage) }

// A Source is one API resource, or a part of one. Reading it needs the rights to list and watch the resource.
type Source struct {
	Name           watch.Stream
	Kind, Resource string
	// Versions are the group versions that may serve the resource, newest first, such as "v1" or "apps/v1".
	// All must have the same form for every field that is read.
	Versions []string
	// FormerGroup is an API group in which only old dumps hold the resource.
	FormerGroup string
	// UniqueFields are fields, such as "status.nodeInfo", that no other kind has. They identify an object with no kind.
	UniqueFields []string
	// Since is the first minor version of Kubernetes that has the resource.
	Since int
	// Namespace and ObjectName, if set, restrict the source to that namespace and that object.
	Namespace, ObjectName string
	// LabelSelector, if set, spares a cluster the sending of objects that would not be kept.
	LabelSelector string
	// Purpose says what an optional source tells, for the manual and the status page.
	Purpose string

	// Confinable means that a user who may not read all namespaces gets the objects of their own namespace.
	Confinable bool
	// Slow means that the source only adds detail, so that its watch is checked less often.
	Slow bool
	// ListSelectors, if set, are field selectors that take the place of one whole list.
	// ListLimit, if set, bounds the objects that are taken from each.
	ListSelectors []string
	ListLimit     int

	reader
}

// An Object is an API object, in the type of its source.
type Object = metav1.Object

// A reader is the part of a Source that depends on the Go type of its objects.
type reader struct {
	// New returns an empty object.
	New func() Object
	// Observe reduces an object to an observation, and leaves At and Op to the caller.
	Observe func(Object) watch.Observation
	// Protobuf is set if a [Decoder] can read the objects. Otherwise they come as JSON.
	Protobuf bool
}

// pointerTo constrains a type parameter to *O, which lets generic code allocate an Object.
type pointerTo[O any] interface {
	*O
	Object
}

// protobuf returns the reader of a built-in API type.
func protobuf[O any, P pointerTo[O]](observe func(P) watch.Observation) reader {
	return reader{
		New:      func() Object { return P(new(O)) },
		Observe:  func(o Object) watch.Observation { return observe(o.(P)) },
		Protobuf: true,
	}
}

var registered []*Source

func register(s Source) *Source {
	if Named(s.Name) != nil {
		panic("two sources are called " + s.Name)
	}
	registered = append(registered, &s)
	slices.SortFunc(registered, func(a, b *Source) int { return cmp.Compare(a.Name, b.Name) })
	return &s
}

// All returns every source, by name.
func All() []*Source { return registered }

// Named returns the source with a name, or nil.
func Named(name watch.Stream) *Source {
	if i := slices.IndexFunc(registered, func(s *Source) bool { return s.Name == name }); i >= 0 {
		return registered[i]
	}
	return nil
}

// Optional reports whether the source only adds evidence, so that the diagnosis is sound without it.
func (s *Source) Optional() bool { return !slices.Contains(watch.Streams(), s.Name) }

// IsNewerThan reports whether the server is known to be too old to have the resource.
func (s *Source) IsNewerThan(server watch.Server) bool {
	return server.Minor > 0 && server.Minor < s.Since
}

// Group is the resource's API group, which is empty for the core group.
func (s *Source) Group() string { return s.newestVersion().Group }

func (s *Source) newestVersion() schema.GroupVersion {
	version, _ := schema.ParseGroupVersion(s.Versions[0]) // A test parses them all.
	return version
}

// Path is where one version of the resource is listed. An empty namespace stands for all.
func (s *Source) Path(version, namespace string) string {
	root := words.Either(strings.Contains(version, "/"), "/apis/", "/api/") + version
	if namespace != "" {
		root += "/namespaces/" + namespace
	}
	return root + "/" + s.Resource
}

// Selector is the field selector of the source's lists and watches.
func (s *Source) Selector() string {
	if s.ObjectName == "" {
		return ""
	}
	return fields.OneTermEqualSelector("metadata.name", s.ObjectName).String()
}

// Covers reports whether an object of the source's kind is in the part that the source reads.
func (s *Source) Covers(o Object) bool {
	inNamespace := s.Namespace == "" || s.Namespace == o.GetNamespace()
	hasName := s.ObjectName == "" || s.ObjectName == o.GetName()
	return inNamespace && hasName
}

// HasUniqueField reports whether a decoded object has one of the source's UniqueFields.
func (s *Source) HasUniqueField(object map[string]any) bool {
	return slices.ContainsFunc(s.UniqueFields, func(field string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(object, strings.Split(field, ".")...)
		return found
	})
}

// Rights says which rights a user needs to read the source.
func (s *Source) Rights() string {
	resource := s.Resource
	if s.Optional() {
		resource = schema.GroupResource{Group: s.Group(), Resource: s.Resource}.String()
	}
	if s.Namespace != "" {
		resource += " in " + s.Namespace
	}
	return "list and watch on " + resource
}
