package diagnose

import (
	"slices"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestStaleNode(t *testing.T) {
	tellTwice(t, "stale-node", "is now twin", func(w *world, sick bool) {
		w.silent["n1"] = sick
		w.pass(15 * time.Second)
		w.join("twin", func(n *watch.Node) { n.Identity = w.nodes["n1"].Identity })
		w.pass(time.Minute)
		w.silence("n1") // clones that were alive together are two machines
	})
}

func TestALastHeartbeatThatArrivesLateMakesNoClone(t *testing.T) {
	w := newWorld()
	w.silent["n1"] = true
	sent := w.now
	w.join("twin", func(n *watch.Node) { n.Identity = w.nodes["n1"].Identity })
	w.pass(5 * time.Second)
	w.see(watch.Observation{Lease: &watch.Lease{Node: "n1", Seconds: 40, Renewed: sent}})
	w.pass(time.Minute)
	if got := w.roots(); !slices.Contains(got, "stale-node/Node/n1") {
		t.Errorf("got %v", got)
	}
}
