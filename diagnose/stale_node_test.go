package diagnose

import (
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
