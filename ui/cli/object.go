package cli

import (
	"fmt"
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// parseObject reads node/NAME, daemonset/NAME with -n, or a DaemonSet's NAMESPACE/NAME, with or without its kind.
func (a *app) parseObject(arg string) (watch.Ref, error) {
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
		return a.parseDaemonSet(name), nil
	case "pod", "pods", "po", "deployment", "deployments", "deploy", "statefulset", "statefulsets", "sts":
		return watch.Ref{},
			fmt.Errorf("%q is neither node/NAME nor daemonset/NAME; if %s is a DaemonSet's namespace, say daemonset/%[1]s",
				arg, kind)
	}
	return a.parseDaemonSet(arg), nil
}

// parseDaemonSet reads NAMESPACE/NAME, or NAME with -n.
func (a *app) parseDaemonSet(name string) watch.Ref {
	if namespace, rest, ok := strings.Cut(name, "/"); ok {
		return watch.Ref{Kind: watch.KindDaemonSet, Namespace: namespace, Name: rest}
	}
	return watch.Ref{Kind: watch.KindDaemonSet, Namespace: *a.Flags.Namespace, Name: name}
}

// findObjects is findObject for several objects. It drops repeats.
func findObjects(d *diagnose.Diagnosis, named []watch.Ref) ([]watch.Ref, error) {
	var objects []watch.Ref
	for _, name := range named {
		object, err := findObject(d, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(objects, object) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// findObject checks that a node or a DaemonSet exists. It fills in a DaemonSet's namespace, if only one is possible,
// and takes a node's name as the screen shortens it.
func findObject(d *diagnose.Diagnosis, object watch.Ref) (watch.Ref, error) {
	if object.Kind != watch.KindNode {
		return findDaemonSet(d, object)
	}
	names := d.NodeNames()
	if name, found := words.NewNameSet(names).Resolve(object.Name); found {
		return watch.NodeRef(name), nil
	}
	return object, notFound(d, watch.Nodes, object, names)
}

// findNode is findObject for an argument that can only be a node. It returns the name as given if there is no such
// node.
func findNode(d *diagnose.Diagnosis, arg string) (string, error) {
	node, err := findObject(d, watch.NodeRef(arg[strings.LastIndex(arg, "/")+1:])) // kubectl's -o name prints node/NAME.
	return node.Name, err
}

func findDaemonSet(d *diagnose.Diagnosis, object watch.Ref) (watch.Ref, error) {
	anyNamespace := object.Namespace == ""
	var matches []watch.Ref
	var names []string
	for _, ds := range d.DaemonSets {
		inNamespace := anyNamespace || ds.Namespace == object.Namespace
		if inNamespace && ds.Name == object.Name {
			matches = append(matches, ds.Ref())
		}
		names = append(names, ds.Ref().String())
		if anyNamespace {
			names = append(names, ds.Name)
		}
	}
	switch len(matches) {
	case 0:
		return object, notFound(d, watch.DaemonSets, object, names)
	case 1:
		return matches[0], nil
	}
	return object, fmt.Errorf("%d namespaces have a DaemonSet %s; name one, as in -n %s",
		len(matches), object.Name, matches[0].Namespace)
}

// notFound is the error for an object that is not among the names of its stream. It suggests the likeliest name.
func notFound(d *diagnose.Diagnosis, stream watch.Stream, object watch.Ref, names []string) error {
	if !d.HasData(stream) {
		return cannotSee(d, stream)
	}
	return fmt.Errorf("%s has no %s %s%s", d.Server.Name(), object.Kind, object, words.Suggest(object.String(), names))
}

func cannotSee(d *diagnose.Diagnosis, stream watch.Stream) error {
	return fmt.Errorf("cannot see %s: %s", stream, d.Streams[stream].Why())
}
