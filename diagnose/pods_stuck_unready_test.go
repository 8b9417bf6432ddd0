package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestPodsStuckUnready(t *testing.T) {
	tellTwice(t, "pods-stuck-unready", "1 pod", func(w *world, sick bool) {
		w.update("n1", func(p *watch.Pod) { p.Ready, p.Gated, p.ReadySince = false, !sick, w.now })
		w.pass(2 * time.Minute)
	})
}
