package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1" // reads as encoding/json does, in half the time
	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/source"
)

// This file takes one JSON document of a dump, works out what it is, and keeps what we read of it. decodeDocument does
// the first, and picture.add the second. A source describes one kind of API object that we read, and turns such an
// object into an observation.

// ourKind matches the "kind" field of any kind that we read. It spares decoding thousands of others in a must-gather.
var ourKind = func() *regexp.Regexp {
	var kinds []string
	for _, s := range source.All() {
		kinds = append(kinds, s.Kind)
	}
	return regexp.MustCompile(`kind"?: ?["']?(?:` + strings.Join(kinds, "|") + `)(?:List)?\b`)
}()

// wellFormedKind matches the name of a kind. If an edit has garbled the name, the object's fields still tell its kind.
var wellFormedKind = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// mayBeOurs reports whether YAML may be of a kind that we read. It goes by the top-level kind, if there is one,
// and not by the kinds that the object refers to.
func mayBeOurs(text []byte) bool {
	margin := len(text) - len(bytes.TrimLeft(text, " -"))
	top := text[margin:]
	if !bytes.HasPrefix(top, []byte("kind: ")) {
		at := bytes.Index(text, []byte("\n"+strings.Repeat(" ", margin)+"kind: "))
		if at < 0 {
			return true
		}
		top = text[at+1:]
	}
	line, _, _ := bytes.Cut(top, []byte("\n"))
	kind := bytes.Trim(bytes.TrimPrefix(bytes.TrimSpace(line), []byte("kind:")), `"' `)
	return ourKind.Match(line) || string(kind) == "List" || !wellFormedKind.Match(kind)
}

// sourcesOf finds the sources of a kind or of a resource. The API group tells our kinds from others of the same name.
func sourcesOf(group, kind, resource string) []*source.Source {
	var found []*source.Source
	for _, s := range source.All() {
		inGroup := slices.Contains([]string{"", "v1", s.Group(), s.FormerGroup}, group)
		named := strings.EqualFold(kind, s.Kind) || resource == s.Resource
		if inGroup && named {
			found = append(found, s)
		}
	}
	return found
}

// An envelope holds the fields that tell what kind of document some JSON is.
type envelope struct {
	Kind, APIVersion string
	Metadata         *struct{ SelfLink string }
	Status           presence
	Items            []json.RawMessage
	// A watch event has these two.
	Type   any
	Object json.RawMessage
	// The cluster-info dump of old kubectls has no kinds, and the metadata inline.
	SelfLink string
	// A kubelet's statistics have this.
	Node struct{ NodeName string }
}

// A presence is a field of which only the presence matters.
type presence bool

func (u *presence) UnmarshalJSON([]byte) error {
	*u = true
	return nil
}

// selfLink finds the API group, if any, and the resource in "/apis/apps/v1/namespaces/ns/daemonsets/agent".
var selfLink = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/]+)?/([a-z]+)`)

// sources finds a document's API group and sources: by its kind, else by its selfLink, else by its fields.
func (e *envelope) sources(kind string, data []byte) (group string, _ []*source.Source) {
	group, _, _ = strings.Cut(e.APIVersion, "/")
	if wellFormedKind.MatchString(kind) {
		return group, sourcesOf(group, kind, "")
	}
	link := e.SelfLink
	if e.Metadata != nil {
		link = e.Metadata.SelfLink
	}
	if m := selfLink.FindStringSubmatch(link); m != nil {
		return m[1], sourcesOf(m[1], "", m[2])
	}
	var fields map[string]any
	if e.Metadata == nil || e.Items != nil || json.Unmarshal(data, &fields) != nil {
		return group, nil
	}
	for _, s := range source.All() {
		if s.HasUniqueField(fields) {
			return group, sourcesOf(cmp.Or(group, s.Group()), s.Kind, "")
		}
	}
	return group, nil
}

// readEnvelope decodes an envelope. A bare array counts as a list, and a field of an unexpected type is left out.
func readEnvelope(data []byte) (envelope, error) {
	var e envelope
	var err error
	if bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &e.Items)
	} else {
		err = json.Unmarshal(data, &e)
	}
	if _, otherShape := errors.AsType[*json.UnmarshalTypeError](err); otherShape {
		return e, nil
	}
	return e, err
}

// A document is what one piece of JSON holds. Decoding it needs no picture, so that many can be decoded at once.
type document struct {
	// sources are those of which it is a list.
	sources []*source.Source
	items   []document
	objects []decodedObject
	// isDeleted is set for the object of a watch event that says so.
	isDeleted bool
	// statistics are a kubelet's, of the node statisticsOf.
	statistics   []byte
	statisticsOf string
	err          error
}

// A decodedObject is an object as one source reads it. The object is nil if there is nothing to keep.
type decodedObject struct {
	from        *source.Source
	object      source.Object
	observation watch.Observation
	// lostFields are those that could not be read.
	lostFields []string
	err        error
}

// decodeDocument takes an object, a list, a watch event or a kubelet's statistics, as JSON. listKind is the kind of the
// list that holds it, since the items of a typed list, such as a NodeList, have no kind of their own.
func decodeDocument(data []byte, listKind string) (doc document) {
	data = bytes.TrimSpace(data)
	e, err := readEnvelope(data)
	if err != nil {
		return document{err: err}
	}
	kind, isList := strings.CutSuffix(cmp.Or(e.Kind, strings.TrimSuffix(listKind, "List")), "List")
	group, sources := e.sources(kind, data)
	switch {
	case e.Object != nil && e.Type != nil: // This is from kubectl get --watch --output-watch-events.
		doc = decodeDocument(e.Object, "")
		doc.isDeleted = e.Type == "DELETED"
		return doc
	case isList || e.Items != nil:
		doc.sources = sources
		for _, item := range e.Items {
			doc.items = append(doc.items, decodeDocument(item, kind))
		}
		return doc
	case e.Node.NodeName != "":
		return document{statistics: data, statisticsOf: e.Node.NodeName}
	case e.SelfLink != "" && e.Kind == "": // the metadata is inline, so the object also serves as its own metadata
		data = slices.Concat([]byte(`{"metadata":`), data, []byte(","), data[1:])
	case e.Metadata == nil && !bool(e.Status): // this is only a reference to an object
		return doc
	}
	for _, s := range sources {
		doc.objects = append(doc.objects, decodeObject(s, group, data))
	}
	return doc
}

// decodeObject decodes one object of a source, and reduces it to its observation.
func decodeObject(from *source.Source, group string, data []byte) decodedObject {
	object, lost, err := decode(from, data)
	switch {
	case err != nil:
		return decodedObject{from: from, err: err}
	case object.GetName() == "" && object.GetGenerateName() != "": // a manifest
		return decodedObject{from: from}
	case object.GetName() == "":
		return decodedObject{from: from, err: errors.New("it has no name")}
	case !from.Covers(object):
		return decodedObject{from: from}
	}
	capitalise(object) // a condition's "true" becomes "True"
	o := observe(from, object)
	// A kubelet reports its resources and its conditions at once. With no conditions, the node would pass for NotReady.
	if n := o.Node; n != nil && n.Allocatable.CPU > 0 && n.Condition("Ready").Status == "" {
		err := fmt.Errorf("node %s is cut off before its Ready condition", n.Name)
		return decodedObject{from: from, lostFields: lost, err: err}
	}
	if group == "extensions" && o.DaemonSet != nil { // this old API has the template's generation as a field
		var old struct {
			Spec struct{ TemplateGeneration int64 }
		}
		_ = json.Unmarshal(data, &old) // without it, the pods tell
		o.DaemonSet.Generation = old.Spec.TemplateGeneration
	}
	return decodedObject{from: from, object: object, observation: o, lostFields: lost}
}

// add keeps all that it can of a document, and returns the first error.
func (p *picture) add(doc document) error {
	if doc.statistics != nil {
		return p.addStatistics(doc.statisticsOf, doc.statistics)
	}
	before := len(p.observations)
	firstErr := doc.err
	p.noteSources(doc.sources...)
	for i, item := range doc.items {
		if err := p.add(item); err != nil && firstErr == nil {
			firstErr = fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	for _, decoded := range doc.objects {
		p.addObject(decoded)
		firstErr = cmp.Or(firstErr, decoded.err)
	}
	if doc.isDeleted && len(p.observations) > before {
		p.observations[before].Op = watch.Deleted
	}
	return firstErr
}

// addObject keeps an object's observation and its times.
func (p *picture) addObject(d decodedObject) {
	p.noteSources(d.from)
	for _, field := range d.lostFields {
		p.lostFields[d.from.Kind+" "+field]++
	}
	if d.object != nil && p.keepObject(d.from.Name, d.object, d.observation) {
		p.clock.read(d.object, d.observation)
	}
}

// observe reduces an object to an observation, as if a list had brought it.
func observe(from *source.Source, object source.Object) watch.Observation {
	o := from.Observe(object)
	o.Op = watch.Listed
	// A watch only counts a pod's ordinary events, since it has the pod. A dump may have nothing else.
	if e, isEvent := object.(*corev1.Event); isEvent && o.Event.Reason == "" {
		source.AddOccurrences(o.Event, e)
	}
	return o
}
