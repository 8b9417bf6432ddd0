package cli

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

// This file says which commands can answer from a part of the cluster, and when. In any doubt, all of it is loaded.

// placementStreams are those that, with its pods, give a DaemonSet's placement table.
var placementStreams = []watch.Stream{watch.Nodes, watch.DaemonSets, watch.Namespaces, watch.Events}

// needOfWhy is met by the DaemonSet's table. While pods load, a diagnosis has only the tables that no pod could change.
func needOfWhy(named watch.Ref) *session.Need {
	return &session.Need{Streams: placementStreams, PodsOf: &named, IsMet: func(d *diagnose.Diagnosis) bool {
		daemonSet, err := findObject(d, named)
		return err == nil && d.PlacementTable(daemonSet) != nil && !awaitsPods(d, daemonSet)
	}}
}

// needOfDaemonSets is met by the tables of the namespace's DaemonSets, unless one was rolled out just now. Whether that
// has broken nodes shows only in their other pods.
func needOfDaemonSets(namespace string) *session.Need {
	return &session.Need{
		Streams: placementStreams, PodsOf: &watch.Ref{Namespace: namespace},
		IsMet: func(d *diagnose.Diagnosis) bool {
			return !slices.ContainsFunc(d.DaemonSets, func(ds *watch.DaemonSetRecord) bool {
				isListed := namespace == "" || ds.Namespace == namespace
				wasJustEdited := ds.Generation > 1 && d.Now.Sub(ds.Written) < facts.Window
				return isListed && (wasJustEdited || d.PlacementTable(ds.Ref()) == nil)
			})
		},
	}
}

// needOfReadyNodes is met by the list of nodes, if those named are Ready and have no finding. It is for what moves no
// pod. A sick node's plan also names the fixes that would.
func needOfReadyNodes(named []watch.Ref) *session.Need {
	return &session.Need{Streams: []watch.Stream{watch.Nodes}, IsMet: func(d *diagnose.Diagnosis) bool {
		nodes, err := findObjects(d, named)
		return err == nil && !slices.ContainsFunc(nodes, func(node watch.Ref) bool {
			return node.Kind != watch.KindNode || d.Node(node.Name).Readiness() != watch.Ready || d.Trouble(node) != nil
		})
	}}
}

// needOfNames is met by the list of nodes.
func needOfNames() *session.Need {
	return &session.Need{Streams: []watch.Stream{watch.Nodes}, IsMet: func(*diagnose.Diagnosis) bool { return true }}
}
