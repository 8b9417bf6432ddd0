package diagnose

import (
	"testing"
	"time"
)

func TestMassSilence(t *testing.T) {
	tellTwice(t, "mass-silence", "zone=b", func(w *world, sick bool) {
		for _, name := range []string{"n1", "n2", "n3"} {
			w.edit(name, labelled("zone", "b"))
			w.silent[name] = true
			w.pass(pick(sick, time.Second, 2*time.Minute))
		}
		w.pass(time.Minute)
	})
}
