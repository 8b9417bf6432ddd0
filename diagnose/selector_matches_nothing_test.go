package diagnose

import (
	"testing"

	"kubevitals/watch"
)

func TestSelectorMatchesNothing(t *testing.T) {
	tellTwice(t, "selector-matches-nothing", "did you mean role=ingress", func(w *world, sick bool) {
		w.roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": pick(sick, "ingerss", "egress")} })
	})
}

func TestSiblingLabelsAreNoTypos(t *testing.T) {
	for _, pair := range [][2]string{{"arm64", "amd64"}, {"zone-a", "zone-b"}, {"pool1", "pool2"}, {"gpu", "cpu"}, {"us-east-1a", "us-east-1b"}, {"true", "false"}} {
		if slip(pair[0], pair[1]) {
			t.Errorf("%v was taken for a typo", pair)
		}
	}
}
