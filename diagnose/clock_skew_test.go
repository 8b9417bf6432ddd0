package diagnose

import (
	"testing"
	"time"
)

func TestClockSkew(t *testing.T) {
	tellTwice(t, "clock-skew", "stepped back", func(w *world, sick bool) {
		w.skew["n1"] = -time.Hour
		w.pass(45 * time.Second)
		w.condition("n1", "Ready", pick(sick, "Unknown", "True"), "")
	})
}
