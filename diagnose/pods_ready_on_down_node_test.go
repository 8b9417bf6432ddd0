package diagnose

import "testing"

func TestPodsReadyOnDownNode(t *testing.T) {
	tellTwice(t, "pods-ready-on-down-node", "ns/agent-1", func(w *world, sick bool) {
		w.update("n1", pick(sick, running, starting))
		w.silence("n1")
	})
}
