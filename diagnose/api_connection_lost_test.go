package diagnose

import (
	"testing"

	"kubevitals/watch"
)

func TestAPIConnectionLost(t *testing.T) {
	tellTwice(t, "api-connection-lost", "i/o timeout", func(w *world, sick bool) {
		w.logs("n1", watch.Fact{Kind: watch.LostConnection, Subject: "i/o timeout"})
		w.silence(pick(sick, "n1", "n2"))
	})
}
