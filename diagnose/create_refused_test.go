package diagnose

import (
	"testing"
	"time"
)

func TestCreateRefused(t *testing.T) {
	tellTwice(t, "create-refused", "service account x", func(w *world, sick bool) {
		w.deletePod("n1")
		w.refuse(`Error creating: pods "agent-" is forbidden: error looking up service account ns/x: serviceaccount "x" not found`)
		w.now = w.now.Add(5 * time.Second)
		if !sick {
			w.replace("n1")
			w.deletePod("n2")
		}
	})
}
