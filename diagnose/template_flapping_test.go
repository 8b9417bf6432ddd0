package diagnose

import (
	"testing"
	"time"
)

func TestTemplateFlapping(t *testing.T) {
	tellTwice(t, "template-flapping", "operator rewrote image", func(w *world, sick bool) {
		for i := range uint16(5) {
			w.roll(1 + pick(sick, i%2, i))
			w.pass(20 * time.Second)
		}
	})
}
