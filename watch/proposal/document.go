package proposal

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file turns one YAML document into objects. The syntax tree gives the lines, and kubectl's own library gives the
// values, since the two differ on such words as "yes".

func (r *reader) errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", r.file, n.Line, words.Mask(fmt.Sprintf(format, args...)))
}

func (r *reader) addDocument(n *yaml.Node) error {
	if n.Tag == "!!null" { // A chart's template that is switched off leaves only a comment.
		return nil
	}
	kindName := child(n, "kind").Value
	if items := child(n, "items"); strings.HasSuffix(kindName, "List") && items.Kind == yaml.SequenceNode {
		for _, item := range items.Content {
			if err := r.addDocument(item); err != nil {
				return err
			}
		}
		return nil
	}
	version, err := schema.ParseGroupVersion(child(n, "apiVersion").Value)
	if kindName == "" || version.Version == "" || err != nil {
		return r.errorAt(n, "this is no Kubernetes object, which has an apiVersion and a kind")
	}
	if isMistyped(version.Group, kindName) {
		return r.errorAt(n, "Kubernetes has no kind %s in %s", kindName, version)
	}
	if slices.Contains(usableKinds, kindName) {
		name := child(child(n, "metadata"), "name").Value
		r.proposal.Usable = append(r.proposal.Usable, watch.Ref{Kind: kindName, Name: name})
	}
	kept := kinds[kindName]
	if !slices.Contains(kept.groups, version.Group) {
		r.proposal.PassedOver[kindName]++
		return nil
	}
	o, err := r.decode(n, kept, version)
	if err != nil {
		return err
	}
	if !kept.namespaced {
		o.SetNamespace("")
	} else if o.GetNamespace() == "" {
		o.SetNamespace(r.Namespace)
	}
	r.proposal.add(o)
	return nil
}

// isMistyped reports whether a kind that is kept was probably meant. To pass it over would be to approve it unseen.
func isMistyped(group, kindName string) bool {
	if strings.Contains(group, ".") { // Only the groups of Kubernetes itself have no dot.
		return false
	}
	for name, kept := range kinds {
		if strings.EqualFold(name, kindName) {
			return name != kindName || !slices.Contains(kept.groups, group)
		}
	}
	return group == appsv1.GroupName && !scheme.Scheme.Recognizes(appsv1.SchemeGroupVersion.WithKind(kindName))
}

// decode checks the document against its API type, as the server does.
func (r *reader) decode(n *yaml.Node, kept kind, version schema.GroupVersion) (*Object, error) {
	text, err := yaml.Marshal(n)
	if err == nil {
		text, err = kubeyaml.YAMLToJSON(text)
	}
	if err != nil {
		return nil, r.errorAt(n, "%v", err)
	}
	unknownFields, err := strictjson.UnmarshalStrict(text, kept.empty(), strictjson.DisallowUnknownFields)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, r.errorAt(descend(n, wrong.Field), "%s is a %s, and must be of the type %s",
			wrong.Field, wrong.Value, wrong.Type)
	}
	if err != nil {
		return nil, r.errorAt(n, "%v", err)
	}
	// A beta version has fields that our types lack. A saved object's status is not applied.
	for _, unknown := range unknownFields {
		field, ok := errors.AsType[strictjson.FieldError](unknown)
		if ok && version.Version == "v1" && !strings.HasPrefix(field.FieldPath(), "status.") {
			return nil, r.errorAt(descend(n, field.FieldPath()), "Kubernetes has no field %s", field.FieldPath())
		}
	}
	o := &Object{Unstructured: &unstructured.Unstructured{}, File: r.file, Line: n.Line}
	if err := o.UnmarshalJSON(text); err != nil || o.GetName() == "" {
		return nil, r.errorAt(n, "this object has no metadata.name")
	}
	return o, nil
}

// child returns the value of a key or at an index, or an empty node.
func child(n *yaml.Node, key string) *yaml.Node {
	if index, err := strconv.Atoi(key); err == nil && n.Kind == yaml.SequenceNode && index < len(n.Content) {
		return n.Content[index]
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			value := *n.Content[i+1]
			value.Line = n.Content[i].Line // A block begins on the line after its key.
			return &value
		}
	}
	return &yaml.Node{}
}

// descend follows a path such as spec.containers[0].name as far as the document has it.
func descend(n *yaml.Node, path string) *yaml.Node {
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		next := child(n, key)
		if next.IsZero() {
			break
		}
		n = next
	}
	return n
}
