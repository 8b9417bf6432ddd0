package diagnose

import (
	"testing"

	"kubevitals/watch"
)

func TestStatusStall(t *testing.T) {
	tellTwice(t, "status-stall", "42.6s", func(w *world, sick bool) {
		w.silence("n1")
		w.logs("n1", watch.Fact{Kind: watch.KubeletPause, Seconds: pick(sick, 42.6, 5.5)})
	})
}
