package cli

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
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

// needOfReadyNodes is met by the list of nodes, if that shows no trouble on those named. It is for a plan that moves no
// pod. A sick node's plan also names the fixes that would, and those need its pods.
func needOfReadyNodes(named []watch.Ref) *session.Need {
	return &session.Need{Streams: []watch.Stream{watch.Nodes}, IsMet: func(d *diagnose.Diagnosis) bool {
		nodes, err := findObjects(d, named)
		return err == nil && !slices.ContainsFunc(nodes, func(node watch.Ref) bool {
			return node.Kind != watch.KindNode || d.Node(node.Name).Readiness() != watch.Ready || d.Trouble(node) != nil
		})
	}}
}

// needOfEdit is met by the DaemonSets and the named nodes' pods, if the chore takes no pod off those nodes.
func needOfEdit(chore fixes.Chore, named []watch.Ref) *session.Need {
	need := &session.Need{Streams: []watch.Stream{watch.Nodes, watch.DaemonSets}}
	for _, node := range named {
		need.Nodes = append(need.Nodes, node.Name)
	}
	need.IsMet = func(d *diagnose.Diagnosis) bool {
		offers, err := chore.Offers(d.View(), named)
		return err == nil && !fixes.AwaitsPods(d.View(), offers)
	}
	return need
}

// needOfLog is met by the list of nodes and the control plane's pods, whose flags give the grace period.
func needOfLog(node string) *session.Need {
	isMet := func(d *diagnose.Diagnosis) bool {
		for n := range d.Registered() {
			if _, hasPods := d.PodsAsOf(watch.NodeRef(n.Name)); !hasPods && watch.IsControlPlane(n.Node.Labels) {
				return false
			}
		}
		return true
	}
	return &session.Need{Streams: []watch.Stream{watch.Nodes}, Nodes: []string{node}, IsMet: isMet}
}

// needOfNames is met by the list of nodes.
func needOfNames() *session.Need {
	return &session.Need{Streams: []watch.Stream{watch.Nodes}, IsMet: func(*diagnose.Diagnosis) bool { return true }}
}
