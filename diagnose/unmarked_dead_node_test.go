package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestUnmarkedDeadNode(t *testing.T) {
	tellTwice(t, "unmarked-dead-node", "still Ready", func(w *world, sick bool) {
		w.noController, w.silent["n1"] = true, true
		w.status(watch.Leases, pick(sick, watch.Live, watch.Forbidden))
		w.pass(3 * time.Minute)
	})
}
