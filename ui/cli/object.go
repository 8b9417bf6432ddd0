package cli

import (
	"fmt"
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// object reads node/NAME, daemonset/NAME with -n, or a DaemonSet's NAMESPACE/NAME, with or without its kind.
func (a *app) object(arg string) (watch.Ref, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if name == "" {
		if slices.Contains([]string{"node", "nodes", "daemonset", "daemonsets", "ds"}, kind) {
			return watch.Ref{}, fmt.Errorf("join the kind and the name with a slash, as in %s/NAME", kind)
		}
		return watch.Ref{}, fmt.Errorf("say what kind %q is: node/%s or daemonset/%[2]s", arg, kind)
	}
	switch strings.TrimSuffix(strings.ToLower(kind), ".apps") {
	case "node", "nodes", "no":
		return watch.NodeRef(name), nil
	case "daemonset", "daemonsets", "ds":
		return a.daemonSet(name), nil
	case "pod", "pods", "po", "deployment", "deployments", "deploy", "statefulset", "statefulsets", "sts":
		return watch.Ref{},
			fmt.Errorf("%q is neither node/NAME nor daemonset/NAME; if %s is a DaemonSet's namespace, say daemonset/%[1]s",
				arg, kind)
	}
	return a.daemonSet(arg), nil
}

func (a *app) daemonSet(name string) watch.Ref {
	if namespace, rest, ok := strings.Cut(name, "/"); ok {
		return watch.Ref{Kind: watch.KindDaemonSet, Namespace: namespace, Name: rest}
	}
	return watch.Ref{Kind: watch.KindDaemonSet, Namespace: *a.Flags.Namespace, Name: name}
}

// find checks that the object exists, and fills in a namespace that leaves no doubt.
func find(d *diagnose.Diagnosis, object watch.Ref) (watch.Ref, error) {
	stream, names := watch.Nodes, []string(nil)
	var matches []watch.Ref
	if object.Kind == watch.KindNode {
		for n := range d.Registered() {
			names = append(names, n.Name)
			if n.Name == object.Name {
				return object, nil
			}
		}
	} else {
		stream = watch.DaemonSets
		for _, ds := range d.DaemonSets {
			if ds.Name == object.Name && (object.Namespace == "" || ds.Namespace == object.Namespace) {
				matches = append(matches, ds.Ref())
			}
			names = append(names, ds.Ref().String())
			if object.Namespace == "" {
				names = append(names, ds.Name)
			}
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return object, fmt.Errorf("%d namespaces have a DaemonSet %s; name one, as in -n %s", len(matches), object.Name,
			matches[0].Namespace)
	case !d.Has(stream):
		return object, fmt.Errorf("cannot see %s: %s", stream, d.Streams[stream].Why())
	}
	return object, fmt.Errorf("%s has no %s %s%s", d.Server.Name(), object.Kind, object,
		words.Suggest(object.String(), names))
}
