package diagnose

import "testing"

func TestNodeFlapping(t *testing.T) {
	tellTwice(t, "node-flapping", "2 times", func(w *world, sick bool) {
		w.edit("n1", cordoned(!sick))
		for range 2 {
			w.silence("n1")
			w.revive("n1")
		}
	})
}
