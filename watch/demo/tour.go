package demo

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/demo/fakenode"
)

// Tour is the context on which the dashboard opens: a cloud's cluster, to which five incidents come one at a time.
const Tour = "demo-tour"

// A stop is one incident of the tour.
type stop struct {
	// at is the time from the tour's start, and says is what the viewer is told from then on.
	at   time.Duration
	says string
	play func(s *fakenode.Stage, nodes []*fakenode.Kubelet)
}

var stops = []stop{
	{10 * time.Second, "A build floods a node's disk. When it shows, enter gives the evidence.",
		func(s *fakenode.Stage, nodes []*fakenode.Kubelet) { starveOnce(s, "ci", nodes[4], 2*s.Grace) }},
	{55 * time.Second, "A new agent cannot start on some nodes. On its row, f previews the fix.",
		func(s *fakenode.Stage, _ []*fakenode.Kubelet) {
			RestrictNamespace(s, "security", poolLabel+"=general")
			s.DaemonSet("security", "scanner", everywhere)
		}},
	{95 * time.Second, "A machine comes back under a new name, and the database was on it.", renameMachine},
	{135 * time.Second, "A kubelet pauses between heartbeats. l shows the lines of its log.",
		func(s *fakenode.Stage, nodes []*fakenode.Kubelet) { stallOnce(s, nodes[1]) }},
	{175 * time.Second, "A migration fails, and then is reported to have worked.",
		func(s *fakenode.Stage, nodes []*fakenode.Kubelet) { reversePhaseOnce(s, "shop", nodes[2]) }},
}

// databaseNode is the index of the node that has the only pod of a StatefulSet.
const databaseNode = 3

func playTour(s *fakenode.Stage, nodes []*fakenode.Kubelet) {
	for _, stop := range stops {
		s.Go(func() {
			if s.Sleep(stop.at) {
				stop.play(s, nodes)
			}
		})
	}
}

func renameMachine(s *fakenode.Stage, nodes []*fakenode.Kubelet) {
	old := nodes[databaseNode].StoredNode()
	if old == nil { // The viewer has deleted it.
		return
	}
	nodes[databaseNode].Die()
	s.Node("ip-10-0-32-251.eu-west-1.compute.internal", func(n *corev1.Node) {
		old.Labels[corev1.LabelHostname] = n.Name
		n.Labels = old.Labels
		n.Status.NodeInfo = old.Status.NodeInfo
		n.Status.Capacity = old.Status.Capacity
		n.Status.Allocatable = old.Status.Allocatable
	})
}

// Narration is what to tell the viewer of the tour that long after its start.
func Narration(elapsed time.Duration) string {
	const lastStopLasts = 30 * time.Second
	if elapsed > stops[len(stops)-1].at+lastStopLasts {
		return "The tour is over. :ctx leads to other clusters, and ? lists every key."
	}
	text := "All is well, and five incidents are coming. Meanwhile, t lists the nodes."
	for i, stop := range stops {
		if elapsed >= stop.at {
			text = fmt.Sprintf("%d/%d: %s", i+1, len(stops), stop.says)
		}
	}
	return text
}
