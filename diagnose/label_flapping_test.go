package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestLabelFlapping(t *testing.T) {
	tellTwice(t, "label-flapping", "role=ingress", func(w *world, sick bool) {
		w.roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
		key := pick(sick, "role", "unrelated")
		for range 3 {
			w.edit("n1", func(n *watch.Node) { delete(n.Labels, key) })
			w.edit("n1", labelled(key, "ingress"))
			w.replace("n1")
			w.pass(10 * time.Second)
		}
	})
}
