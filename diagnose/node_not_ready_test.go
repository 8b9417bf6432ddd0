package diagnose

import (
	"testing"
	"time"
)

func TestNodeNotReady(t *testing.T) {
	tellTwice(t, "node-not-ready", "network plugin", func(w *world, sick bool) {
		w.join("new", w.having("Ready", "False", noCNI))
		w.pass(pick(sick, 6*time.Minute, 2*time.Minute))
	})
}
