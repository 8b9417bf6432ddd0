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
	for _, c := range []struct {
		delay, skew time.Duration
		renamed     bool
	}{{5 * time.Second, 0, true}, {30 * time.Second, 0, true}, {30 * time.Second, -time.Hour, false}} {
		w := newWorld()
		w.silent["n1"] = true
		sent := w.now.Add(c.skew)
		w.join("twin", func(n *watch.Node) { n.Identity = w.nodes["n1"].Identity })
		w.pass(c.delay)
		w.see(watch.Observation{Lease: &watch.Lease{Node: "n1", Seconds: 40, Renewed: sent}})
		w.pass(time.Minute)
		if got := w.roots(); slices.Contains(got, "stale-node/Node/n1") != c.renamed {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
