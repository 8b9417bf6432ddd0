package diagnose

import (
	"testing"
	"time"
)

func TestEvictionLoop(t *testing.T) {
	tellTwice(t, "eviction-loop", "again and again on n1", func(w *world, sick bool) {
		w.update("n1", failed("Evicted"))
		w.pass(20 * time.Second)
		w.replace("n1", pick(sick, failed("Evicted"), running))
		w.pass(10 * time.Minute)
	})
}
