package placement

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/watch"
)

// Source is where an added selector comes from.
type Source string

// The sources. No object shows a default that is set in the API server's own files; only the pods do.
const (
	Annotation     Source = "namespace"
	ClusterDefault Source = "cluster default"
	Unseen         Source = "admission" // we may not read the namespace
	RuntimeClass   Source = "runtime class"
	Leftover       Source = "earlier selector" // only older pods still carry it
)

// An Addition is the node selector that admission adds to a DaemonSet's pods.
type Addition struct {
	Selector map[string]string
	Source   Source
	// Key is the namespace annotation that sets the selector, or that would turn the selector off if set to "".
	Key string
	// Witness is a pod that carries the selector. If there is no such pod, the admission plugin may be off.
	Witness *watch.Pod
	// Contradicts lists keys that the template sets to another value.
	Contradicts []string
}

// From names the source within a sentence.
func (a Addition) From() string {
	switch a.Source {
	case Annotation:
		return "its namespace"
	case ClusterDefault:
		return "the cluster default"
	case RuntimeClass:
		return "its RuntimeClass"
	case Leftover:
		return "an earlier namespace selector"
	}
	return "admission"
}

// added works out which node selector admission adds to the DaemonSet's pods. It goes by the namespace's annotation,
// then by the cluster default, and then by what the pods carry beyond their template.
func added(s *watch.Snapshot, d *watch.DaemonSetRecord) Addition {
	a := configuredSelector(s, d.Namespace)
	annotated := a.Source == Annotation

	newest, witness := witnesses(d)
	switch {
	// A selector is configured. A pod that carries it proves that admission really adds it.
	case len(a.Selector) > 0:
		if witness != nil && matches(a.Selector, witness.Detail().Selector) {
			a.Witness = witness
		}
	// None is configured, and no pod carries more than its template.
	case witness == nil:
		a.Source = ""
	default:
		// None is configured, and yet a pod carries one. It is left over if newer pods lack it, or if the namespace now
		// turns it off. Otherwise it comes from somewhere that we cannot read.
		a.Selector = Lacking(witness.Detail().Selector, d.Selector)
		a.Witness = witness
		a.Source = ClusterDefault
		switch {
		case newest.Created.After(witness.Created), annotated && d.RuntimeClass == "":
			a.Source = Leftover
		case d.RuntimeClass != "":
			a.Source = RuntimeClass
		case !s.HasData(watch.Namespaces):
			a.Source = Unseen
		}
	}
	for _, k := range slices.Sorted(maps.Keys(a.Selector)) {
		if v, ok := d.Selector[k]; ok && v != a.Selector[k] {
			a.Contradicts = append(a.Contradicts, k)
		}
	}
	return a
}

// configuredSelector returns the selector that the namespace's annotation sets, or else the cluster's default.
func configuredSelector(s *watch.Snapshot, namespace string) Addition {
	a := Addition{Key: watch.SelectorAnnotation}
	if s.Server.OpenShift {
		a.Key = watch.OpenShiftSelectorAnnotation
	}
	var text string
	if ns := s.Namespaces[namespace]; ns != nil {
		for _, key := range []string{watch.OpenShiftSelectorAnnotation, watch.SelectorAnnotation} { // the last wins
			if value, ok := ns.Selectors[key]; ok {
				text = value
				a.Key = key
				a.Source = Annotation
			}
		}
	}
	if a.Source != Annotation && s.Server.DefaultSelector != "" && s.HasData(watch.Namespaces) {
		text = s.Server.DefaultSelector
		a.Source = ClusterDefault
	}
	a.Selector, _ = labels.ConvertSelectorToLabelsMap(text) // admission refuses every pod over a malformed one
	return a
}

// witnesses looks at the pods of the present template. It returns the newest pod, and as witness the newest pod whose
// node selector has more labels than the template's.
func witnesses(d *watch.DaemonSetRecord) (newest, witness *watch.Pod) {
	consider := func(p *watch.Pod) {
		if p.Generation != d.Generation {
			return
		}
		if newest == nil || p.Created.After(newest.Created) {
			newest = p
		}
		if len(p.Detail().Selector) > len(d.Selector) && (witness == nil || p.Created.After(witness.Created)) {
			witness = p
		}
	}
	for _, p := range d.Pods {
		consider(p)
	}
	for _, ended := range d.Ended {
		consider(ended.Pod)
	}
	return newest, witness
}

// Lacking returns the part of selector that labels do not satisfy.
func Lacking(selector, labels map[string]string) map[string]string {
	lacks := maps.Clone(selector)
	maps.DeleteFunc(lacks, func(k, v string) bool { have, ok := labels[k]; return ok && have == v })
	return lacks
}

// pick returns the entries of m that have the given keys.
func pick(m map[string]string, keys []string) map[string]string {
	picked := map[string]string{}
	for _, k := range keys {
		picked[k] = m[k]
	}
	return picked
}
