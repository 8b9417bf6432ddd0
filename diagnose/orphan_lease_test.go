package diagnose

import (
	"testing"
	"time"
)

func TestOrphanLease(t *testing.T) {
	tellTwice(t, "orphan-lease", "Node was deleted", func(w *world, sick bool) {
		w.remove("n1")
		w.pass(10 * time.Second)
		w.silent["n1"] = !sick
		w.pass(15 * time.Second)
	})
}
