package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kubevitals/watch"
	"kubevitals/watch/source"
)

// ours spares decoding the thousands of other kinds in a must-gather.
var ours = func() *regexp.Regexp {
	var kinds []string
	for _, s := range source.All() {
		kinds = append(kinds, s.Kind)
	}
	return regexp.MustCompile(`kind"?: ?["']?(?:` + strings.Join(kinds, "|") + `)(?:List)?\b`)
}()

// wellFormed matches a kind. Of one that an edit has garbled, the fields still tell.
var wellFormed = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// mayBeOurs goes by the kind at the top of the YAML, if it has one, and not by those that it refers to further in.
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
	return ours.Match(line) || string(kind) == "List" || !wellFormed.Match(kind)
}

// sourcesOf finds those of a kind or, failing that, a resource. The group tells ours from others of the same name.
func sourcesOf(group, kind, resource string) []*source.Source {
	return slices.DeleteFunc(slices.Clone(source.All()), func(s *source.Source) bool {
		inGroup := slices.Contains([]string{"", "v1", s.Group(), s.FormerGroup}, group)
		return !inGroup || !strings.EqualFold(kind, s.Kind) && resource != s.Resource
	})
}

// An envelope is what tells what a document is.
type envelope struct {
	Kind, APIVersion string
	Metadata         *struct{ SelfLink string }
	Status           unread
	Items            []json.RawMessage
	// A watch event has these two.
	Type   any
	Object json.RawMessage
	// The cluster-info dump of old kubectls has no kinds, and the metadata inline.
	SelfLink string
	// A kubelet's statistics have this.
	Node struct{ NodeName string }
}

// An unread is a field of which only the presence matters.
type unread bool

func (u *unread) UnmarshalJSON([]byte) error {
	*u = true
	return nil
}

var selfLink = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/]+)?/([a-z]+)`)

// sources tells the kind by its name, else by the object's own address, else by its fields.
func (e *envelope) sources(kind string, data []byte) (group string, _ []*source.Source) {
	group, _, _ = strings.Cut(e.APIVersion, "/")
	if wellFormed.MatchString(kind) {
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
		if s.Fits(fields) {
			return group, sourcesOf(cmp.Or(group, s.Group()), s.Kind, "")
		}
	}
	return group, nil
}

// add takes an object, a list, a watch event or statistics. Items of a typed list carry no kind of their own.
func (p *picture) add(data []byte, listKind string) (err error) {
	var e envelope
	if data = bytes.TrimSpace(data); bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &e.Items)
	} else {
		err = json.Unmarshal(data, &e)
	}
	if _, otherShape := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !otherShape {
		return err
	}
	kind, list := strings.CutSuffix(cmp.Or(e.Kind, strings.TrimSuffix(listKind, "List")), "List")
	group, sources := e.sources(kind, data)
	switch err = nil; {
	case e.Object != nil && e.Type != nil:
		before := len(p.seen)
		if err = p.add(e.Object, ""); e.Type == "DELETED" && len(p.seen) > before {
			p.seen[before].Op = watch.Deleted
		}
	case list || e.Items != nil:
		p.holds(sources...)
		for i, item := range e.Items {
			if itemErr := p.add(item, kind); itemErr != nil {
				err = cmp.Or(err, fmt.Errorf("item %d: %w", i+1, itemErr))
			}
		}
	case e.Node.NodeName != "":
		return p.statistics(e.Node.NodeName, data)
	case e.SelfLink != "" && e.Kind == "":
		data = slices.Concat([]byte(`{"metadata":`), data, []byte(","), data[1:])
		fallthrough
	case e.Metadata != nil || bool(e.Status): // otherwise it is only a reference to an object
		for _, s := range sources {
			err = cmp.Or(err, p.object(s, group, data))
		}
	}
	return err
}

func (p *picture) object(from *source.Source, group string, data []byte) error {
	p.holds(from)
	object, lost, err := decode(from, data)
	switch {
	case err != nil:
		return err
	case object.GetName() == "" && object.GetGenerateName() != "": // a manifest
		return nil
	case object.GetName() == "":
		return errors.New("it has no name")
	case !from.Covers(object):
		return nil
	}
	for _, field := range lost {
		p.lostFields[from.Kind+" "+field]++
	}
	capitalise(object)
	o := observe(from, object)
	// A kubelet reports both at once. With no conditions, the node would pass for NotReady.
	if n := o.Node; n != nil && n.Allocatable.CPU > 0 && n.Condition("Ready").Status == "" {
		return fmt.Errorf("node %s is cut off before its Ready condition", n.Name)
	}
	if group == "extensions" && o.DaemonSet != nil { // it has this as a field
		var old struct {
			Spec struct{ TemplateGeneration int64 }
		}
		_ = json.Unmarshal(data, &old) // without it, the pods tell
		o.DaemonSet.Generation = old.Spec.TemplateGeneration
	}
	if p.keep(from.Name, object, o) {
		p.clock.read(object, o)
	}
	return nil
}

func observe(from *source.Source, object source.Object) watch.Observation {
	o := from.Observe(object)
	o.Op = watch.Listed
	return o
}
