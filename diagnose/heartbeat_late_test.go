package diagnose

import (
	"testing"
	"time"
)

func TestHeartbeatLate(t *testing.T) {
	tellTwice(t, "heartbeat-late", "Unknown in about", func(w *world, sick bool) {
		w.silent["n1"], w.skew["n1"] = sick, -time.Hour
		w.pass(25 * time.Second)
	})
}
