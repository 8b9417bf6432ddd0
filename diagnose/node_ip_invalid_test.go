package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestNodeIPInvalid(t *testing.T) {
	tellTwice(t, "node-ip-invalid", "198.51.100.9", func(w *world, sick bool) {
		w.logs("n1", watch.Fact{Kind: watch.InvalidIP, Subject: "198.51.100.9", First: w.now.Add(pick(sick, 0, -time.Hour))})
		w.silence("n1")
	})
}
