package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestRolloutStalled(t *testing.T) {
	tellTwice(t, "rollout-stalled", "n1 is unavailable", func(w *world, sick bool) {
		w.silence("n1")
		w.roll(1, func(d *watch.DaemonSet) { d.OnDelete = !sick })
		w.pass(4 * time.Minute)
	})
}
