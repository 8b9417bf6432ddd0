package diagnose

import (
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "stale-node", Object: watch.KindNode, needs: needsNodes,
		Holds:    "a node is silent and its machine is back under another name, stopped for 10 minutes, or unheard for an hour",
		Do:       "Delete the Node, which frees its pods. restore-node then puts its labels and taints on its successor.",
		explains: nodeSymptoms,
		many:     "%d Nodes have outlived their machines",
		run:      eachNode(staleNode),
	})
}

const shutdownTaint = "node.cloudprovider.kubernetes.io/shutdown"

func staleNode(v *view, n *watch.NodeRecord) *Finding {
	if n.Readiness() == watch.Ready || n.LastBeat.After(n.Since()) && !n.Guessed && v.age(n.LastBeat) < v.Grace.Period {
		return nil
	}
	down, silent := v.ago(n.Since()), n.Readiness() == watch.Unknown
	var f *Finding
	switch twin, same := v.successor(n); {
	case twin != nil && silent:
		f = found(Critical, Likely, n.Since(), "silent %s; the same machine is now %s", down, twin.Name).
			saw(twin.Node.Created, "%s registered, with the same %s", twin.Name, strings.Join(same, " and "))
		if len(same) > 1 {
			f.Confidence = Certain
		}
	case v.excuse(n) != "":
		return nil
	case n.Node.HasTaint(shutdownTaint) && v.age(n.Since()) > 10*time.Minute:
		f = found(Critical, Likely, n.Since(), "down %s, and the cloud says that its machine is stopped", down).saw(n.Since(), "it has the taint %s", shutdownTaint)
	case silent && v.age(n.Since()) > time.Hour && len(v.requests(n.Name)) == 0 && !v.stoppedWithOthers(n):
		f = found(Critical, Possible, n.Since(), "silent %s; its machine may be gone", down)
	default:
		return nil
	}
	return f.saw(n.Since(), "it turned %s, with %s on it", n.Readiness(), words.Count(len(n.Pods), "pod")).offer(v.deleteNode(n))
}

// stoppedWithOthers tells a partition, whose machines are probably running, from one lost machine.
func (v *view) stoppedWithOthers(n *watch.NodeRecord) bool {
	if v.stops == nil {
		for other := range v.Registered() {
			if other.Readiness() == watch.Unknown {
				v.stops = append(v.stops, other.Since())
			}
		}
		slices.SortFunc(v.stops, time.Time.Compare)
	}
	first, _ := slices.BinarySearchFunc(v.stops, n.Since().Add(-v.Grace.Period), time.Time.Compare)
	last, _ := slices.BinarySearchFunc(v.stops, n.Since().Add(v.Grace.Period), time.Time.Compare)
	return last-first >= 3
}
