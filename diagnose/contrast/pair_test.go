package contrast_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/contrast"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestAPairShowsOnlyWhatDiffers(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", ruletest.Labelled("team", "payments"), func(n *watch.Node) { n.Kernel = "6.12.1" })
	w.Edit("n2", func(n *watch.Node) { n.Kernel = "6.1.0" })
	w.DeletePod("n1")
	w.Judge()
	v := w.Latest.View()
	want := []contrast.Mismatch{
		{Name: "DaemonSet ns/agent", Other: "ready"},
		{Name: "kernel", Own: "6.12.1", Other: "6.1.0"},
		{Name: "label team", Own: "payments"},
	}
	if got, _ := contrast.OfPair(v, v.Node("n1"), v.Node("n2")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, alike := contrast.OfPair(v, v.Node("n3"), v.Node("n4")); len(got) > 0 || alike == 0 {
		t.Errorf("twins differ in %q, and are alike in %d", got, alike)
	}
}
