package diagnose

import (
	"testing"
	"time"
)

func TestNodeStarved(t *testing.T) {
	tellTwice(t, "node-starved", "IOPS limit: 300 operations/s at only 4 MiB/s; pod ci/build", func(w *world, sick bool) {
		w.sample("n1", pick(sick, 10.0, 290))
		w.pass(10 * time.Second)
		w.sample("n1", 300)
		w.silence("n1")
	})
}
