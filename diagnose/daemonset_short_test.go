package diagnose

import (
	"testing"
	"time"
)

func TestDaemonSetShort(t *testing.T) {
	tellTwice(t, "daemonset-short", "5 of 6", func(w *world, sick bool) {
		w.replace("n1", starting)
		w.pass(pick(sick, 6*time.Minute, time.Minute))
	})
}
